"""The input of `run` and `distance`, which may be whole genomes, one to a file."""

import functools
from dataclasses import dataclass
from typing import Any

import click

from phylomds.cli.common import Callback, piped_input, refuse_unless, together
from phylomds.cli.outputs import refuse_clashes
from phylomds.cli.values import INPUT
lazy from phylomds.data.genomes import GenomeSketches
lazy from phylomds.formats.genomes import named_files, read_genomes

_OPTIONS = together(
    click.argument("files", metavar="[INPUT]...", type=INPUT, nargs=-1),
    click.option("--genomes", is_flag=True, help="Each file is one taxon's assembly."),
    click.option(
        "--list", "listing", type=INPUT, metavar="FILE", help="Such files, one on each line."
    ),
    click.option(
        "--sketches",
        type=click.Path(file_okay=False),
        metavar="DIR",
        help="Keep the genomes' sketches here, for later runs.",
    ),
)


@dataclass(frozen=True)
class GenomeFiles:
    files: tuple[str, ...]
    listing: str | None
    sketches: str | None

    def read(self) -> GenomeSketches:
        of_others = "alphabet", "names", "dots", "column", "values", "kind", "no_align"
        refuse_unless(False, "another kind of input than genomes", *of_others, "reference")
        named = named_files(self.files, self.listing)
        refuse_clashes(click.get_current_context(), map(str, named.values()))
        return read_genomes(named, sketches=self.sketches)


def files_or_genomes(callback: Callback) -> Callback:
    """The command gets `files`, of which the first names the input, and any `genomes`."""

    @functools.wraps(callback)
    def with_input(
        files: tuple[str, ...],
        genomes: bool,
        listing: str | None,
        sketches: str | None,
        **options: Any,
    ) -> None:
        refuse_unless(genomes or listing, "--genomes", "sketches")
        if genomes and not (files or listing):
            raise click.UsageError("--genomes needs a file for each genome, a folder, or --list.")
        chosen = GenomeFiles(files, listing, sketches) if genomes or listing else None
        callback(files=files or (listing or piped_input(),), genomes=chosen, **options)

    return _OPTIONS(with_input)
