from typing import Any

import click

from phylomds.cli.cluster_options import cluster_options
from phylomds.cli.common import (
    output_option,
    refuse_unless,
    report_option,
    source_argument,
    subcommand,
)
from phylomds.cli.reading_options import reading_options
from phylomds.cli.stage_options import align_options, effort_of
from phylomds.cli.values import INPUT
from phylomds.options.reading import OF_SEQUENCES, Reading
from phylomds.options.stages import Scoring
lazy from phylomds.alignment import multiple
lazy from phylomds.alignment.pairs import align_pairs, align_to_reference
lazy from phylomds.cli.report import Report
lazy from phylomds.formats.inputs import read_reference
lazy from phylomds.formats.pairs import write_pairs
lazy from phylomds.formats.sequences import read_sequences_as, write_sequences
lazy from phylomds.formats.streams import error_context
lazy from phylomds.pipeline.filters import coverage_of


@subcommand
@cluster_options
@source_argument("SEQUENCES")
@align_options
@click.option("--thorough", is_flag=True, help="Align with more care, however large the job.")
@click.option("--add", type=INPUT, metavar="ALIGNMENT", help="Add the sequences to this alignment.")
@reading_options(*OF_SEQUENCES)
@report_option
@output_option
def command(
    source: str,
    reference: str | None,
    pairs: bool,
    trim: bool,
    fast: bool,
    thorough: bool,
    add: str | None,
    reading: Reading,
    report: str | None,
    output: str,
    **scores: Any,
) -> None:
    """Align sequences: all together, to a reference, or in pairs.

    Writes FASTA, in the input's order.

    Example: phylomds align examples/mammals.fasta --trim
    """
    refuse_unless(not (pairs or reference), "a multiple alignment", "fast", "thorough", "add")
    refuse_unless(not pairs, "one alignment, not --pairs", "reference", "trim")
    with Report(report) as record, error_context(source):
        sequences, scoring = read_sequences_as(source, reading), Scoring(**scores)
        old = read_sequences_as(add, reading) if add else None
        record.finished("read")
        if pairs:
            write_pairs(output, align_pairs(sequences, scoring))
        else:
            if chosen := read_reference(reference, sequences):
                alignment = align_to_reference(sequences, chosen, scoring)
                record.facts["coverage"] = dict.fromkeys(sequences.names, 0.0) | coverage_of(
                    alignment
                )
            else:
                effort = effort_of(fast, thorough)
                alignment = multiple.align(sequences, scoring, effort=effort, add_to=old)
            write_sequences(output, multiple.trim(alignment) if trim else alignment)
        record.finished("align")
