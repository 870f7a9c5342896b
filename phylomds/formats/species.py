"""The map from individuals to species, and the table of a species tree's edges."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from phylomds.data.names import checked_names
from phylomds.errors import DataError
from phylomds.formats.cells import SEPARATORS, guarded, split_cells, unguarded
from phylomds.formats.streams import Location, reading, write
from phylomds.runtime.messages import some
from phylomds.species.summary import SpeciesTree

Pairs = list[tuple[str, str]]

_COLUMNS = "a b c d posterior length genes concordance ab|cd ac|bd ad|bc clade"
_SPECIES_HEADING = re.compile(r"species([ _.]?name)?|sp|population|group", re.I)


def read_species_map(source: Location, leaves: Sequence[str]) -> dict[str, str]:
    """Read the species of each individual.

    Args:
        source: A table of individuals and species, or lines such as `species:one,other` or
            `species 2 one other`. "-" is standard input.
        leaves: The names in the gene trees, which show what the file's layout is.
    """
    known = {leaf.replace(" ", "_") for leaf in leaves}

    def own(pairs: Pairs) -> Pairs:
        return [pair for pair in pairs if pair[0].replace(" ", "_") in known and pair[1]]

    with reading(source) as text:
        # Spreadsheets leave no-break spaces in names.
        lines = [line[:-1].replace("\xa0", " ") for _, line in text.lines() if line[0] != "#"]
        pairs = max(map(own, _readings(lines)), key=lambda pairs: len(dict(pairs)))
        if not pairs:
            raise DataError(f"no line gives the species of a leaf such as {some(leaves, most=3)}")
        species: dict[str, str] = {}
        spellings: dict[str, str] = {}
        for individual, name in pairs:
            name = spellings.setdefault(name.replace(" ", "_").casefold(), name)
            if species.setdefault(individual, name) != name:
                raise DataError(
                    f'"{individual}" is in two species: {species[individual]} and {name}'
                )
        checked_names(spellings.values(), "species")
    return species


def _readings(lines: list[str]) -> Iterator[Pairs]:
    """The (individual, species) pairs under each layout. Of equals, the first is the likeliest."""
    lists = (line.partition(":") for line in lines)
    yield [
        (individual.strip(), name.strip())
        for name, _, rest in lists
        for individual in (rest.split(",") if "," in rest else [rest, *rest.split()])
    ]
    rows = (line.split() for line in lines)
    yield [(one, row[0]) for row in rows if row[1:2] == [str(len(row) - 2)] for one in row[2:]]
    for separator in SEPARATORS:
        rows = ([*map(unguarded, split_cells(line, separator))] for line in lines)
        table = [row for row in rows if len(row) > 1]
        headed = [
            place
            for row in table[:3]
            for place, cell in enumerate(row)
            if _SPECIES_HEADING.fullmatch(cell)
        ]
        if separator == " " and not headed:
            yield [(row[0], " ".join(row[1:])) for row in table]
        for column in range(min(10, max(map(len, table), default=0))):
            for other in {*headed[:1]} - {column} or (column + 1, abs(column - 1)):
                yield [(row[column], row[other]) for row in table if len(row) > max(column, other)]


def write_concordance(target: Location, found: SpeciesTree) -> None:
    """Write a row for each inner edge of a species tree, with tabs between the cells.

    Args:
        target: A file, or "-" for standard output.
        found: From `species_tree`.
    """
    names, rows = found.tree.names, []
    values = np.column_stack(
        [found.posteriors, found.lengths, found.genes, found.concordance, found.frequencies]
    )
    for subtrees, own in zip(found.subtrees, values.round(6).tolist()):
        clade = sorted(names[leaf] for leaf in np.append(*subtrees[:2]).tolist())
        cells = [guarded(names[subtree[0]], "\t") for subtree in subtrees]
        cells += ["NA" if np.isnan(value) else f"{value:.9g}" for value in own]
        rows.append((len(clade), clade, "\t".join([*cells, guarded(",".join(clade), "\t")]) + "\n"))
    write(target, ["\t".join(_COLUMNS.split()) + "\n", *(row[2] for row in sorted(rows))])
