"""Refusing at once what would fail after long work, or be ignored."""

from phylomds.data.genomes import GenomeSketches
from phylomds.data.mapped import refuse_mapped
from phylomds.data.matrix import DistanceMatrix
from phylomds.data.pairs import AlignedPairs
from phylomds.data.profiles import Profiles
from phylomds.data.sequences import Sequences
from phylomds.data.sparse_rows import SparseRows
from phylomds.data.traits import Traits
from phylomds.errors import DataError, OptionError
from phylomds.likelihood.refine import sparse_rows
from phylomds.options.settings import MATRIX_OPTIONS, Settings
from phylomds.options.stages import LARGE_ABOVE
from phylomds.runtime.resources import require_memory

Data = Sequences | AlignedPairs | DistanceMatrix | Traits | Profiles | GenomeSketches
#: The data whose pairs can be measured on demand, by a `DistanceSource`.
Measurable = Sequences | Profiles | GenomeSketches


def is_large(data: Data, settings: Settings) -> bool:
    """Whether these data, once aligned, go without the matrix."""
    if settings.method:
        return settings.method == "large"
    if not isinstance(data, Measurable) or settings.needs_matrix:
        return False
    if settings.refinement and isinstance(data, Sequences) and len(data) <= LARGE_ABOVE:
        # The likelihood of nearly identical genomes gains nothing from their matrix.
        return bool(sparse_rows(data.for_analysis, settings.refinement))
    return len(data) > LARGE_ABOVE


def check(data: Data, settings: Settings) -> None:
    check_options(type(data), settings)
    if isinstance(data, Sequences):
        if settings.align or settings.pairs or settings.trim:
            refuse_mapped(data)
        if settings.refinement:
            settings.refinement.model.family(data.alphabet.name)
    require_memory_for(data, settings)


def check_options(kind: type, settings: Settings) -> None:
    """What can be told from the kind of data alone, before they are read."""
    if kind is GenomeSketches and (settings.asks_to_align or settings.trim):
        raise OptionError("genomes are compared without aligning; leave out the options for that")
    if not issubclass(kind, Sequences) and (settings.asks_to_align or settings.trim):
        raise OptionError("the options for aligning need sequences, and the input is past that")
    if settings.mask and not issubclass(kind, Sequences):
        raise OptionError("`mask` needs an alignment")
    if settings.has_filters and not issubclass(kind, Sequences | Profiles):
        raise OptionError("`max_missing` needs an alignment or allele profiles")
    has_model = (
        settings.model
        or settings.gamma
        or settings.constant_sites
        or settings.gaps != Settings.gaps
    )
    if has_model and kind is GenomeSketches:
        raise OptionError("genomes have a distance of their own; leave out `model` and the like")
    if has_model and issubclass(kind, DistanceMatrix | Traits | Profiles):
        raise OptionError("the options of distances need sequences, and the input is a table")
    of_tables = settings.scale, settings.zeros, settings.root_value
    if not issubclass(kind, Traits) and of_tables != (True, Settings.zeros, None):
        raise OptionError("`scale=False`, `zeros` and `root_value` need a table of populations")
    needs = {
        "`refinement`": settings.refinement,
        "`bootstrap`": settings.bootstrap,
        '`method="large"`': settings.method == "large",
    }
    option = next(filter(needs.get, needs), None)
    if option and not issubclass(kind, Sequences if settings.refinement else Measurable):
        others = "" if settings.refinement else ", or allele profiles or genomes"
        raise DataError(f"{option} needs one alignment of all sequences{others}")


def require_memory_for(data: Data, settings: Settings) -> None:
    job = f"a tree of {len(data):,} taxa"
    if isinstance(data, Measurable) and is_large(data, settings):
        backbone = 25.0 * min(len(data), 2000) ** 2
        require_memory(backbone + len(data) * 4000 + _working_bytes(data), job)
    elif not isinstance(data, DistanceMatrix):
        remedy = 'use `method="large"` on an alignment'
        remedy += f", without {MATRIX_OPTIONS}" * settings.needs_matrix
        require_memory(12.0 * len(data) ** 2, job, remedy)


def _working_bytes(data: Measurable) -> float:
    if isinstance(data, GenomeSketches):
        return 0  # their sketches are never copied
    if isinstance(data, Profiles):
        return 3.0 * data.alleles.nbytes
    if isinstance(data.rows, SparseRows):
        return 40.0 * len(data.rows.starts)
    return 1.2 * len(data) * data.lengths.max()
