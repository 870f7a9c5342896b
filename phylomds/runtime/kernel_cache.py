"""Compiled kernels on disk, safe to share between the nodes of a cluster.

numba's own cache fails on import where nothing is writable, misses changes to a callee in
another file, and keeps an unlocked index through which two writers can swap their code. Here
each compiled signature is one self-contained file, written by an atomic rename, in a folder
named after the CPU and our source. A file that cannot be read or written is only a cache miss.
"""

import hashlib
import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
import platformdirs

from phylomds.runtime.messages import log
from phylomds.runtime.numba_internals import deserialised, serialised, target_cpu

_DIGEST_SIZE = hashlib.sha256().digest_size


@cache
def cache_folder() -> Path:
    """Where the kernels for this CPU and this version of the source are kept."""
    root = os.environ.get("PHYLOMDS_CACHE_DIR") or platformdirs.user_cache_dir("phylomds")
    _, cpu, _ = target = target_cpu()
    versions = (sys.version_info[:2], numba.__version__, np.__version__, numba.config.BOUNDSCHECK)
    key = hashlib.sha256(repr((target, versions)).encode())
    for source in sorted(Path(__file__).parents[1].rglob("*.py")):
        if (
            b"phylomds.runtime.jit" in (text := source.read_bytes())
            or source.parent.name == "runtime"
        ):
            key.update(text)
    return Path(root) / f"{cpu or 'generic'}-{key.hexdigest()[:16]}"


def cache_is_writable() -> bool:
    """Whether what is compiled now will be there for the next run."""
    with suppress(OSError):
        cache_folder().mkdir(parents=True, exist_ok=True)
    return os.access(cache_folder(), os.W_OK)


@cache
def _announce_compilation() -> None:
    if cache_is_writable():
        log.info("compiling for this CPU, once only (`phylomds compile` does it all ahead of time)")
    else:
        log.warning(
            f"compiling on every run, as {cache_folder().parent} cannot be written;"
            " set PHYLOMDS_CACHE_DIR to a folder that can"
        )


class KernelCache:
    """What a numba dispatcher asks of its cache, for one function."""

    def __init__(self, name: str, allocates: bool) -> None:
        self._name = name
        self._allocates = allocates

    @property
    def cache_path(self) -> Path:
        return cache_folder()

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(OSError):
            stored = self._file(signature).read_bytes()
            digest, payload = stored[:_DIGEST_SIZE], stored[_DIGEST_SIZE:]
            if hashlib.sha256(payload).digest() == digest:
                return deserialised(payload, context, allocates=self._allocates)
        _announce_compilation()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        payload = serialised(compiled)
        target = self._file(signature)
        draft = target.with_suffix(f".{os.urandom(8).hex()}")
        with suppress(OSError):
            try:
                draft.write_bytes(hashlib.sha256(payload).digest() + payload)
                draft.replace(target)
            finally:
                draft.unlink(missing_ok=True)

    def _file(self, signature: Any) -> Path:
        key = hashlib.sha256(str(signature).encode()).hexdigest()[:16]
        return cache_folder() / f"{self._name}-{key}.kernel"
