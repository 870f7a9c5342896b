"""The cells of one line of a table. This needs no compiled code."""

import csv
import re

SEPARATORS = "\t;,| "
# Spreadsheets run these as formulas. Our own guard is guarded too, which keeps it reversible.
_FORMULA = re.compile(r"'*[=+\-@]")


def guarded(name: str, separator: str) -> str:
    """A name as a cell that spreadsheets show as text and `Block.labels` restores."""
    if _FORMULA.match(name):
        name = "'" + name
    # Spreadsheets in many countries split at semicolons.
    if separator in name or '"' in name or ";" in name or name.startswith("# "):
        return '"' + name.replace('"', '""') + '"'
    return name


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def split_cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = line.replace("\t", " ").strip()
    try:
        row = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:  # a cell of over 128 kB: this is not the separator
        return [line]
    cells = [cell.strip() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells
