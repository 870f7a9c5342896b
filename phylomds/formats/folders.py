"""A folder as input stands for its files of one kind."""

import os
import re
from collections.abc import Sequence

from phylomds.errors import DataError

TREE_FILE = "nwk newick tre tree trees treefile t bestTree"
SEQUENCE_FILE = "fasta fa fas fna faa fsa aln afa phy phylip nex nexus nxs sto meg"
GENOME_FILE = "fasta fa fas fna fsa"
_COMPRESSED = r"(\.(gz|bz2|xz|zst))?$"


def files_in(paths: Sequence[str], suffixes: str) -> list[str]:
    """The paths, with each folder replaced by its files that have one of these suffixes."""
    pattern, found = re.compile(rf"[^.].*\.({suffixes.replace(' ', '|')}){_COMPRESSED}", re.I), []
    for path in paths:
        if not os.path.isdir(path):
            found.append(path)
        elif names := sorted(filter(pattern.match, os.listdir(path))):
            found += [os.path.join(path, name) for name in names]
        else:
            raise DataError(f"{path} holds no file that ends in .{', .'.join(suffixes.split())}")
    return found


def stem_of(path: str) -> str:
    """A file's name without its folder, its suffix, and that of any compression."""
    return re.sub(rf"(?<=.)\.\w+{_COMPRESSED}", "", os.path.basename(path))
