"""The options that leave out sites and samples, and that name a reference."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import click

from phylomds.cli.common import Callback, refuse_unless, together
from phylomds.cli.values import INPUT, Number
from phylomds.options.filters import Mask, check_filters
from phylomds.options.likelihood import Partition
lazy from phylomds.alignment.diagnosis import require_aligned
lazy from phylomds.alignment.pairs import align_to_reference
lazy from phylomds.data.mapped import mapped_rows
lazy from phylomds.data.profiles import Profiles
lazy from phylomds.data.sequences import Sequences
lazy from phylomds.formats.inputs import read_reference
lazy from phylomds.formats.mask import read_mask
lazy from phylomds.pipeline.filters import filtered, without_incomplete

reference_option = click.option(
    "--reference",
    type=INPUT,
    metavar="NAME|FILE",
    help="Align each sequence to this one alone; or a VCF's reference.",
)
filter_options = together(
    click.option(
        "--mask", type=INPUT, metavar="FILE", help="Leave out these sites (BED, or positions)."
    ),
    click.option(
        "--max-missing",
        type=Number(0),
        metavar="SHARE",
        help="Leave out samples with more missing.",
    ),
)


def mask_at(path: str | None) -> Mask | None:
    return read_mask(path) if path else None


@dataclass(frozen=True)
class Filters:
    reference: str | None
    mask: str | None
    max_missing: float | None

    def aligned(self, sequences: Sequences) -> Sequences:
        """To any reference, unless they came mapped to it."""
        reference = not mapped_rows(sequences) and read_reference(self.reference, sequences)
        return align_to_reference(sequences, reference) if reference else sequences

    def of_alignment(
        self, alignment: Sequences, partitions: Sequence[Partition] = ()
    ) -> tuple[Sequences, Sequence[Partition]]:
        reference = read_reference(self.reference, alignment) if mapped_rows(alignment) else None
        return filtered(alignment, mask_at(self.mask), self.max_missing, reference, partitions)

    def of_input(self, data: Any, *, is_aligned: bool = False) -> Any:
        """Any kind of input, if the options that were given apply to it."""
        if isinstance(data, Sequences):
            data = self.aligned(data)
            if not (is_aligned or self.reference):
                require_aligned(data)
            return self.of_alignment(data)[0]
        refuse_unless(False, "an alignment", "reference", "mask")
        refuse_unless(isinstance(data, Profiles), "an alignment or allele profiles", "max_missing")
        return without_incomplete(data, self.max_missing)


def filters_option(callback: Callback) -> Callback:
    """Add --reference, --mask and --max-missing. The command gets one argument, `filters`."""

    @functools.wraps(callback)
    def with_filters(
        reference: str | None, mask: str | None, max_missing: float | None, **options: Any
    ) -> None:
        check_filters(None, max_missing)
        callback(filters=Filters(reference, mask, max_missing), **options)

    return together(reference_option, filter_options)(with_filters)
