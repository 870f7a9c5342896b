"""Compiled kernels on disk, safe to share between the nodes of a cluster.

numba's own cache fails on import where nothing is writable, misses changes to a callee in
another file, and keeps an unlocked index through which two writers can swap their code. Here
each compiled signature is one self-contained file, written by an atomic rename, in a folder
named after the CPU and our source. A file that cannot be read or written is only a cache miss.
"""

import hashlib
import os
import sys
from collections.abc import Callable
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


#: Called with the name of a kernel that is missing, before it is looked for once more.
on_miss: list[Callable[[str], None]] = []

_AVX2 = "avx avx2 bmi bmi2 cx16 f16c fma lzcnt movbe popcnt sse4.2 xsave"
_PORTABLE_LEVELS = {
    "x86_64": {
        "x86-64-v4": f"{_AVX2} avx512f avx512bw avx512cd avx512dq avx512vl",
        "x86-64-v3": _AVX2,
    },
    "aarch64": {"generic": ""},
    "arm64": {"generic": ""},
}


def portable_levels() -> dict[str, str]:
    """LLVM's names for the common levels of this architecture, best first, and their features."""
    return _PORTABLE_LEVELS.get(target_cpu()[0].partition("-")[0], {})


@cache
def _source_digest() -> bytes:
    key = hashlib.sha256()
    for source in sorted(Path(__file__).parents[1].rglob("*.py")):
        if (
            b"phylomds.runtime.jit" in (text := source.read_bytes())
            or source.parent.name == "runtime"
        ):
            key.update(text)
    return key.digest()


def _folder_for(triple: str, cpu: str, features: str) -> Path:
    root = os.environ.get("PHYLOMDS_CACHE_DIR") or platformdirs.user_cache_dir("phylomds")
    versions = (sys.version_info[:2], numba.__version__, np.__version__, numba.config.BOUNDSCHECK)
    key = hashlib.sha256(repr((triple, cpu, features, versions, _source_digest())).encode())
    return Path(root) / f"{cpu or 'generic'}-{key.hexdigest()[:16]}"


@cache
def cache_folder() -> Path:
    """Where the kernels for this CPU and this version of the source are kept."""
    return _folder_for(*target_cpu())


@cache
def usable_folders() -> list[Path]:
    """This CPU's own, and then those of the portable levels that it can execute."""
    triple, _, features = target_cpu()
    present = {feature[1:] for feature in features.split(",") if feature.startswith("+")}
    usable = (
        name for name, needed in portable_levels().items() if present.issuperset(needed.split())
    )
    return [cache_folder(), *(_folder_for(triple, name, "") for name in usable)]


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


def intact_payload(file: Path) -> bytes | None:
    with suppress(OSError):
        stored = file.read_bytes()
        digest, payload = stored[:_DIGEST_SIZE], stored[_DIGEST_SIZE:]
        if hashlib.sha256(payload).digest() == digest:
            return payload
    return None


class KernelCache:
    """What a numba dispatcher asks of its cache, for one function."""

    def __init__(self, name: str, allocates: bool) -> None:
        self._name = name
        self._allocates = allocates

    @property
    def cache_path(self) -> Path:
        return cache_folder()

    def load_overload(self, signature: Any, context: Any) -> Any:
        if not (found := self._stored(signature, context)):
            _announce_compilation()
            for callback in on_miss:
                callback(self._name)
        return found or self._stored(signature, context)

    def _stored(self, signature: Any, context: Any) -> Any:
        for folder in usable_folders():
            if payload := intact_payload(folder / self._file(signature).name):
                return deserialised(payload, context, allocates=self._allocates)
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
