"""A first run compiles the likelihood in a second process, while it builds the start tree."""

from contextlib import AbstractContextManager, nullcontext

from phylomds.data.sequences import Sequences
from phylomds.options.settings import Settings
from phylomds.runtime.compilers import compiling_ahead
from phylomds.runtime.threads import thread_count


def compiling_likelihood(data: object, settings: Settings) -> AbstractContextManager[None]:
    if not (settings.refinement and isinstance(data, Sequences) and thread_count() > 1):
        return nullcontext()
    return compiling_ahead(
        "phylomds.likelihood.", ["-m", "phylomds.cli.warm_up", data.alphabet.name]
    )
