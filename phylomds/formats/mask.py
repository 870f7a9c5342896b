"""Masks: BED, or positions counted from 1."""

import re

from phylomds.errors import DataError
from phylomds.formats.streams import Location, reading
from phylomds.options.filters import Mask

_PASSED_OVER = re.compile(r"#|(track|browser)\s|[\s,;]*$")
_HEADINGS = re.compile(r"(.*\W)?(chrom|start|pos(itions?)?|sites?)(\W.*)?", re.I)
_BED = re.compile(r"([^\s,;]+)[\s,;]+(\d+)[\s,;]+(\d+)([\s,;].*)?")
_POSITIONS = re.compile(
    r"(?:([^\s,;]+)(?:\s+|:)|([^\s,;]*[^\s\d,;][^\s,;]*)[,;])?(\d+)(?:(?:-|\.\.)(\d+))?"
)
_VCF_RECORD = re.compile(r"(\S+)\t(\d+)\t\S+\t([A-Za-z]+)\t.*")


def read_mask(source: Location) -> Mask:
    """Read the sites to leave out: BED, a VCF's sites, or a position or range from 1 on each line.

    Args:
        source: A file, or "-" for standard input. It may be compressed.
    """
    regions: list[tuple[str | None, int, int]] = []
    with reading(source) as text:
        is_vcf = text.first_lines(1)[0].startswith(("##fileformat=VCF", "#CHROM\tPOS\tID"))
        for number, whole in text.lines():
            if _PASSED_OVER.match(line := whole.replace('"', "").strip().rstrip(",;")):
                continue
            if is_vcf and (found := _VCF_RECORD.fullmatch(line)):
                region = found[1], int(found[2]) - 1, int(found[2]) - 1 + len(found[3])
            elif found := _POSITIONS.fullmatch(re.sub(r"(?<=\d) *- *(?=\d)", "-", line)):
                region = found[1] or found[2], int(found[3]) - 1, int(found[4] or found[3])
            elif found := _BED.fullmatch(line):
                region = found[1], int(found[2]), int(found[3])
            elif not regions and _HEADINGS.fullmatch(line):
                continue
            else:
                raise DataError(
                    f"line {number} is neither BED (contig, start, end), nor a position or a range"
                    " such as 100-200"
                )
            if not 0 <= region[1] < region[2]:
                raise DataError(
                    f"line {number} holds no site: positions count from 1, and in BED a start"
                    " counts from 0 and is less than its end"
                )
            regions.append(region)
    return Mask(tuple(regions))
