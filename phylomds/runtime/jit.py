"""The JIT policy. Every compiled function is decorated here.

Compiled code releases the GIL, does not check for division by zero, and keeps NaN and infinity.
As a rule its wrapper allocates: without reference counts, passing arrays around costs nothing.
"""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numba.extending import intrinsic

from phylomds.runtime.kernel_cache import KernelCache
from phylomds.runtime.numba_internals import dispatcher_for


def _compiled[Function: Callable[..., Any]](
    function: Function, *, entry: bool, allocates: bool, **options: Any
) -> Function:
    cache = KernelCache(f"{function.__module__}.{function.__name__}", allocates) if entry else None
    options = {"nogil": True, "error_model": "numpy", "fastmath": False, **options}
    return cast(Function, dispatcher_for(function, cache, allocates=allocates, **options))


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A compiled function that Python calls. It is cached on disk with all that it calls."""
    return _compiled(function, entry=True, allocates=False)


def subroutine[Function: Callable[..., Any]](function: Function) -> Function:
    """A compiled function that only other compiled functions may call."""
    return _compiled(function, entry=False, allocates=False)


def allocating_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel that may make arrays, for work whose sizes its wrapper cannot know."""
    return _compiled(function, entry=True, allocates=True)


def allocating_subroutine[Function: Callable[..., Any]](function: Function) -> Function:
    """A subroutine that may make arrays. Only allocating functions may call it."""
    return _compiled(function, entry=False, allocates=True)


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """A small subroutine that becomes part of its caller, so that loops around it vectorise."""
    return _compiled(function, entry=False, allocates=False, forceinline=True)


def reduction[Function: Callable[..., Any]](function: Function) -> Function:
    """A subroutine whose sums may be reordered, which lets them vectorise."""
    return _compiled(function, entry=False, allocates=False, fastmath={"reassoc", "contract"})


@subroutine
def copy_cells(source: Any, target: Any) -> None:
    """target[:] = source[:rows, :columns], which as a slice assignment would need an allocation."""
    for row in range(target.shape[0]):
        for column in range(target.shape[1]):
            target[row, column] = source[row, column]


def _popcount(_: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, args: builder.ctpop(args[0])


#: The number of set bits in an integer.
popcount: Callable[[Any], Any] = intrinsic(_popcount)


def _minimum_of(_: Any, one: Any, other: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flags = ("nnan", "nsz")
        smaller = builder.fcmp_ordered("<", *args, flags=flags)
        return builder.select(smaller, *args, flags=flags)

    return one(one, one), generate


#: The lesser of two floats that are not NaN. Unlike `min`, it lets a loop vectorise.
minimum_of: Callable[[float, float], float] = intrinsic(_minimum_of)

#: An unsigned word as an ordinary integer. Mixing the two kinds would make numba use floats.
signed = cast(Callable[[Any], int], np.int64)
