"""Refusing at once what would fail after long work, or be ignored."""

from phylomds.data.matrix import DistanceMatrix
from phylomds.data.pairs import AlignedPairs
from phylomds.data.sequences import Sequences
from phylomds.data.traits import Traits
from phylomds.errors import DataError, OptionError
from phylomds.options.settings import MATRIX_OPTIONS, Settings
from phylomds.options.stages import LARGE_ABOVE
from phylomds.runtime.resources import require_memory

Data = Sequences | AlignedPairs | DistanceMatrix | Traits


def is_large(data: Data, settings: Settings) -> bool:
    """Whether these data, once aligned, go without the matrix."""
    if settings.method:
        return settings.method == "large"
    return isinstance(data, Sequences) and len(data) > LARGE_ABOVE and not settings.needs_matrix


def check(data: Data, settings: Settings) -> None:
    if not isinstance(data, Sequences) and (settings.asks_to_align or settings.trim):
        raise OptionError("the options for aligning need sequences, and the input is past that")
    has_model = (
        settings.model
        or settings.gamma
        or settings.constant_sites
        or settings.gaps != Settings.gaps
    )
    if has_model and isinstance(data, DistanceMatrix | Traits):
        raise OptionError("the options of distances need sequences, and the input is a table")
    of_tables = settings.scale, settings.zeros, settings.root_value
    if not isinstance(data, Traits) and of_tables != (True, Settings.zeros, None):
        raise OptionError("`scale=False`, `zeros` and `root_value` need a table of populations")
    needs = {
        "`refinement`": settings.refinement,
        "`bootstrap`": settings.bootstrap,
        '`method="large"`': settings.method == "large",
    }
    if option := next(filter(needs.get, needs), None):
        if not isinstance(data, Sequences):
            raise DataError(f"{option} needs one alignment of all sequences")
        if settings.refinement:
            settings.refinement.model.family(data.alphabet.name)
    require_memory_for(data, settings)


def require_memory_for(data: Data, settings: Settings) -> None:
    job = f"a tree of {len(data):,} taxa"
    if isinstance(data, Sequences) and is_large(data, settings):
        backbone = 25.0 * min(len(data), 2000) ** 2
        require_memory(backbone + len(data) * (4000 + 1.2 * data.lengths.max()), job)
    elif not isinstance(data, DistanceMatrix):
        remedy = 'use `method="large"` on an alignment'
        remedy += f", without {MATRIX_OPTIONS}" * settings.needs_matrix
        require_memory(12.0 * len(data) ** 2, job, remedy)
