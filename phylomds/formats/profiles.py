"""Tables of allele profiles, as chewBBACA, EnteroBase, GrapeTree and PubMLST write them."""

import re
from array import array
from dataclasses import dataclass

import numpy as np

from phylomds.data.profiles import Profiles
from phylomds.errors import DataError
from phylomds.formats.cells import SEPARATORS, split_cells, unguarded
from phylomds.formats.coordinates import refuse_summary_row
from phylomds.formats.streams import Location, Text, reading
from phylomds.formats.table import NAME_HEADING

_NAMES = re.compile(r"FILE|(?i:#(name|strain))")
_TYPE = re.compile(r"(cg|wg|r)?ST([ _]?id)?", re.I)
_NO_LOCUS = re.compile(rf"{_TYPE.pattern}|HC\d+( .*)?|clonal.complex|CC|eBG|#.*|", re.I)
_CODE = r"LNF|PLOT[35]?|PLNF|LOTSC|NIPH(?:EM)?|A[LS]M|PAMA"
_HASH = r"(?=\d*[a-f])[0-9a-f]{16,}"
_ALLELE = re.compile(rf"(?:INF-)?\*?(?:0*([1-9]\d*)(?:\.0+)?|({_HASH}))", re.I)
_MISSING = re.compile(rf"(0+|-\d+)(\.0+)?|[-?N]?|#?N/?A|NaN|\d+(; ?\d+)+|{_CODE}", re.I)
_OF_PROFILES = re.compile(rf"(INF-\*?|\*)\d+|{_CODE}|{_HASH}", re.I)
_SAMPLE_LINES = 12


def read_profiles(source: Location) -> Profiles:
    """Read allele profiles: a table with a row for each sample and a column for each locus.

    Args:
        source: A file, or "-" for standard input. It may be compressed.
    """
    with reading(source) as text:
        return parse_profiles(text)


def _is_call(cell: str) -> bool:
    return bool(_ALLELE.fullmatch(cell) or _MISSING.fullmatch(cell))


@dataclass(frozen=True)
class _Layout:
    separator: str
    header: list[str]
    first_line: int
    names: int
    loci: list[int]
    sample: list[list[str]]

    @classmethod
    def of(cls, text: Text) -> _Layout:
        lines = [(n, x) for n, x in text.numbered_first_lines(_SAMPLE_LINES) if x[:2] != "# "]
        separator = max(
            SEPARATORS,
            key=lambda mark: sum(x.count(mark) for _, x in lines) * (1 if mark == " " else 4),
        )
        rows = [(number, split_cells(line, separator)) for number, line in lines]
        width = max((len(cells) for _, cells in rows), default=0)
        # Titles are narrower than the header.
        rows = [(n, cells) for n, cells in rows if len(cells) >= max(2, width - 1)] or [(0, [""])]
        (line, header), sample = rows[0], [cells for _, cells in rows[1:]]
        if not (_is_heading(header[0]) or not header[0]) and all(map(_is_call, header[1:])):
            header, sample, line = ["", *map(str, range(1, width))], [header, *sample], line - 1
        elif len(header) < width and not _is_heading(header[0]):
            header = ["", *header]  # R leaves out the heading of the row names
        # A margin or row numbers may come before the names.
        is_second = not header[0] and len(header) > 1 and _is_heading(header[1])
        names = int(is_second or not any(row[0] for row in [header, *sample]))
        loci = [c for c in range(names + 1, len(header)) if not _NO_LOCUS.fullmatch(header[c])]
        return cls(separator, header, line + 1, names, loci, sample)


def _is_heading(cell: str) -> bool:
    return bool(_NAMES.fullmatch(cell) or NAME_HEADING.fullmatch(cell))


def holds_profiles(text: Text) -> bool:
    """Whether a heading or a cell shows that, and nothing speaks against it."""
    layout = _Layout.of(text)
    header, sample = layout.header, layout.sample
    # A matrix names its rows along the top.
    if not (sample and layout.loci) or sample[0][layout.names] in header[1:]:
        return False
    cells = {row[locus] for row in sample for locus in layout.loci if locus < len(row)}
    if any(map(_OF_PROFILES.fullmatch, cells)):
        return 2 * sum(map(_is_call, cells)) > len(cells)
    is_headed = _NAMES.fullmatch(header[layout.names]) or any(map(_TYPE.fullmatch, header[:3]))
    return bool(is_headed) and all(map(_is_call, cells))


class _Numbers(dict[str, int]):
    """One number for every spelling of an allele, and 0 for no call."""

    def __missing__(self, cell: str) -> int:
        if allele := _ALLELE.fullmatch(cell.strip()):
            number = self.setdefault(allele[1] or allele[2].lower(), len(self) + 1)
        elif _MISSING.fullmatch(cell.strip()):
            number = 0
        else:
            raise KeyError(cell)
        self[cell] = number
        return number


def parse_profiles(text: Text) -> Profiles:
    layout, numbers = _Layout.of(text), _Numbers()
    separator, width = layout.separator, len(layout.header)
    if not layout.loci:
        raise DataError("there is no column of alleles; is this the right kind of file?")
    names, alleles = [], array("i")
    for number, line in text.lines():
        if number < layout.first_line or line[:2] == "# " or not line.strip(f"{separator} \n"):
            continue
        if '"' in line or separator == " ":
            cells = split_cells(line, separator)
            cells += [""] * (min(width, line.count(separator) + 1) - len(cells))
        else:
            cells = line.split(separator)
        if len(cells) < width or "".join(cells[width:]).strip():
            raise DataError(
                f"line {number} has {len(cells):,} cells, where the header has {width:,}"
            )
        names.append(unguarded(cells[layout.names].strip()))
        try:
            alleles.extend(map(numbers.__getitem__, map(cells.__getitem__, layout.loci)))
        except KeyError as error:
            heading = layout.header[cells.index(cell := error.args[0], layout.names + 1)]
            raise DataError(
                f'line {number}: "{cell.strip()}" under "{heading}" is not an allele;'
                " write 0 for no call, or remove a column that is no locus"
            ) from None
    refuse_summary_row(names)
    return Profiles.from_array(
        names, np.frombuffer(alleles, np.int32).reshape(-1, len(layout.loci))
    )
