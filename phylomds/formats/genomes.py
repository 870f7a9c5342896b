"""Assemblies, one to a file, which are sketched as they are read."""

import os
from collections.abc import Iterable, Mapping

import numpy as np

from phylomds.data.genomes import GenomeSketches
from phylomds.data.names import checked_names
from phylomds.distances.sketches import Sketch, folded, key_length_for, sketch, slots_for
from phylomds.errors import DataError
from phylomds.formats.fasta import fasta_records
from phylomds.formats.folders import GENOME_FILE, files_in, stem_of
from phylomds.formats.sequences import sequence_format
from phylomds.formats.sketches import SketchFile
from phylomds.formats.streams import Location, Text, error_context, reading
from phylomds.runtime.messages import counted, log, tracked
from phylomds.runtime.resources import require_memory
from phylomds.runtime.threads import parallel_map

_NUCLEOTIDES = b"ACGTUacgtu"
_NOT_LETTERS = b"NnXx?-.*> \t\n0123456789"


def read_genomes(
    files: Location | Iterable[Location] | Mapping[str, Location],
    *,
    sketches: Location | None = None,
) -> GenomeSketches:
    """Read and sketch assemblies. Each file is one taxon, in any number of contigs.

    Args:
        files: Files, which give the taxa their names, or folders of them; or a dict of names
            and files.
        sketches: A folder that keeps the sketches, so that only new and changed files are read.
    """
    paths = dict(files) if isinstance(files, Mapping) else named_files(files)
    names = checked_names(paths, "genomes")
    shape = len(names), slots_for(len(names))
    require_memory(12.0 * shape[0] * shape[1], f"sketching {len(names):,} genomes")
    keys, middles = np.empty(shape, np.uint32), np.empty(shape, np.uint64)
    lengths, key_lengths, is_read = np.zeros((3, len(names)), np.int64)

    def fill(rows: list[int], key_length: int | None) -> None:
        def fill_row(row: int) -> None:
            path = paths[names[row]]
            kept = (
                SketchFile(sketches, names[row], path)
                if sketches and os.path.isfile(path)
                else None
            )
            found = kept.load() if kept else None
            if not found or not _serves(found, key_length, len(names)):
                found, is_read[row] = _sketch_of(path, key_length, len(names)), True
                if kept:
                    kept.save(found)
            found = folded(found, slots := slots_for(len(names), found.key_length))
            lengths[row], key_lengths[row], keys[row, :slots], middles[row, :slots] = found

        for _ in tracked("genomes", len(rows), parallel_map(fill_row, rows)):
            pass

    # All need the key that suits the longest, which is known only once all have been read.
    fill(list(range(len(names))), None)
    key_length = key_length_for(int(lengths.max()))
    fill(np.flatnonzero(key_lengths != key_length).tolist(), key_length)
    if sketches:
        log.info(f"read {counted(int(is_read.sum()), 'genome')} of {len(names):,} anew")
    used = slice(slots_for(len(names), key_length))
    keys, middles = np.ascontiguousarray(keys[:, used]), np.ascontiguousarray(middles[:, used])
    return GenomeSketches(names, lengths, key_length, keys, middles)


def named_files(
    files: Location | Iterable[Location], listing: Location | None = None
) -> dict[str, Location]:
    """The files of genomes by their taxa's names: those given, and those in a list."""
    files = [files] if isinstance(files, str | os.PathLike) else files
    entries = [("", os.fspath(path)) for path in files] + (_listed(listing) if listing else [])
    named: dict[str, Location] = {}
    for given, entry in entries:
        if entry == "-":
            raise DataError("genomes cannot be piped in; name a file for each, or a folder")
        for path in files_in([entry], GENOME_FILE):
            if (name := given or stem_of(path)) in named:
                raise DataError(
                    f'{named[name]} and {path} would both be named "{name}"; rename one, or give'
                    " each a name and a tab before its path in a `list`"
                )
            named[name] = path
    return named


def _listed(listing: Location) -> list[tuple[str, str]]:
    """Each line's name, if it has one, and its path."""
    entries = []
    with reading(listing) as text:
        for number, line in text.lines():
            *names, path = (cell.strip().strip('"') for cell in line.strip().split("\t"))
            if line.lstrip().startswith("#"):
                continue
            if len(names) > 1 or not os.path.exists(path):
                raise DataError(
                    f'line {number}: there is no file "{line.strip()[:200]}"; each line needs a'
                    " path from the working folder, or a name, a tab and a path"
                )
            entries.append(("".join(names), path))
    return entries


def _serves(found: Sketch, key_length: int | None, genomes: int) -> bool:
    has_slots = len(found.keys) >= slots_for(genomes, found.key_length)
    return has_slots and key_length in (None, found.key_length)


def _sketch_of(path: Location, key_length: int | None, genomes: int) -> Sketch:
    with reading(path) as text:
        letters = _contigs(text)
    key_length = key_length or key_length_for(len(letters))
    found = sketch(letters, key_length, slots_for(genomes, key_length))
    with error_context(path):
        sample = letters[:: len(letters) // 10_000 + 1].translate(None, _NOT_LETTERS)
        if len(sample.translate(None, _NUCLEOTIDES)) > len(sample) / 4:
            raise DataError("this is protein, or other text, and not DNA; give the assembly")
        if (found.keys & 1).all():
            raise DataError("no contig has 60 known bases in a row; leave this file out")
    return found


def _contigs(text: Text) -> bytes:
    """All the sequence, with a > between contigs."""
    first = text.first_lines(1)[0].lstrip()
    if first.startswith("@"):
        raise DataError("these are reads (FASTQ), and not a genome; assemble them first")
    if not first.startswith((">", "##gff")) and sequence_format(text) != "fasta":
        raise DataError("this is not FASTA; convert it, or if it holds paths, give it as a `list`")
    return ">".join(record.sequence for record in fasta_records(text)).encode(errors="replace")
