"""All that we use of numba beyond its documented interface. Check it before allowing a release."""

import pickle
from collections.abc import Callable
from typing import Any

import numba
from numba.core import cgutils, serialize
from numba.core.compiler import CompileResult
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys

#: The declaration of an LLVM function in a module.
declared_function: Callable[..., Any] = cgutils.get_or_insert_function


def dispatcher_for(function: Any, cache: Any, *, allocates: bool, **options: Any) -> Any:
    """With no `cache`, the function is only for other compiled functions to call."""
    dispatcher = numba.njit(
        no_cpython_wrapper=cache is None, no_cfunc_wrapper=True, _nrt=allocates, **options
    )(function)
    if cache:
        dispatcher._cache = cache
    return dispatcher


def target_cpu() -> tuple[str, str, str]:
    """The triple, the name and the features of the CPU that code is compiled for."""
    return cpu_target.target_context.codegen().magic_tuple()


def serialised(compiled: Any) -> bytes:
    return serialize.dumps(compiled._reduce())


def deserialised(payload: bytes, context: Any, *, allocates: bool) -> Any:
    # numba itself would now import its whole compiler, which running code does not need.
    if allocates:
        rtsys.initialize(context)
    return CompileResult._rebuild(context, *pickle.loads(payload))
