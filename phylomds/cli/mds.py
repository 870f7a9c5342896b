from typing import Any

from phylomds.cli.common import output_option, source_argument, subcommand
from phylomds.cli.stage_options import eigenvalues_option, mds_options


@subcommand
@source_argument("MATRIX")
@mds_options
@eigenvalues_option
@output_option
def command(source: str, eigenvalues: str | None, output: str, **options: Any) -> None:
    """Turn distances into coordinates, by classical scaling.

    Example: phylomds mds examples/mammals.phy --transform none --dims 2
    """
    from phylomds.formats.coordinates import write_coordinates, write_eigenvalues
    from phylomds.formats.matrix import read_matrix
    from phylomds.scaling.classical import classical_mds

    embedding = classical_mds(read_matrix(source), all_eigenvalues=bool(eigenvalues), **options)
    if eigenvalues:
        write_eigenvalues(eigenvalues, embedding.eigenvalues)
    write_coordinates(output, embedding.coordinates)
