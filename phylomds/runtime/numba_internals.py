"""All that we use of numba beyond its documented interface. Check it before allowing a release."""

import pickle
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numba
from numba.core import cgutils, serialize
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, CompileResult
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys

#: The declaration of an LLVM function in a module.
declared_function: Callable[..., Any] = cgutils.get_or_insert_function


class _UnoptimisedLibrary(JITCodeLibrary):  # type: ignore[misc]
    """Code that is only linked into its callers.

    numba would optimise it and make machine code of it, and do both again for every caller.
    """

    @property
    def codegen(self) -> Any:
        return SimpleNamespace(set_env=lambda *_: None)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _SubroutineCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _UnoptimisedLibrary(self.state.targetctx.codegen(), function.__name__)
        return super().compile_extra(function)


def dispatcher_for(function: Any, cache: Any, *, allocates: bool, **options: Any) -> Any:
    """With no `cache`, the function is only for other compiled functions to call."""
    dispatcher = numba.njit(
        no_cpython_wrapper=cache is None,
        no_cfunc_wrapper=True,
        _nrt=allocates,
        pipeline_class=Compiler if cache else _SubroutineCompiler,
        **options,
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


def argument_types(payload: bytes) -> tuple[Any, ...]:
    """Those that a serialised function was compiled for."""
    return tuple(pickle.loads(payload)[3].args)
