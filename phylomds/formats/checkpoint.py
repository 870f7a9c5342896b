"""A sampler's progress as a NumPy .npz archive, which holds arrays and never code."""

import os
import time
from contextlib import suppress
from zipfile import BadZipFile

import numpy as np

from phylomds.errors import DataError
from phylomds.formats.streams import Location, error_context, replacing
from phylomds.mcmc.chains import Progress

_VERSION = 1
_COUNTS = ("iteration", "kept", "thin")
_GROUPS = ("states", "draws")


class CheckpointFile:
    """A file in which a long job saves its progress, and from which the same job resumes.

    It is saved as often as it can be while that takes under a twentieth of the time.

    Args:
        path: Where the file is, or is to be.
    """

    def __init__(self, path: Location) -> None:
        self._path = path
        self._due = 0.0

    def is_for(self, job: str) -> bool:
        with suppress(DataError):
            return self.load(job) is not None
        return False

    def load(self, job: str) -> Progress | None:
        if os.path.exists(self._path) and not os.path.isfile(self._path):
            raise DataError(f"{self._path} is not a file, so it cannot hold a checkpoint")
        if not os.path.exists(self._path) or not os.path.getsize(self._path):
            return None
        with error_context(self._path):
            try:
                with np.load(self._path) as archive:
                    stored = dict(archive)
                version, saved_job = stored["version"], stored["job"]
            except (BadZipFile, EOFError) as error:
                raise DataError(
                    "this checkpoint is truncated or damaged; restore it, or remove it"
                ) from error
            except (ValueError, TypeError, KeyError) as error:
                raise DataError("this is not a checkpoint; name another file") from error
            if version > _VERSION:
                raise DataError("this checkpoint is from a later version of phylomds; use that")
            if saved_job != job:
                raise DataError(
                    "this checkpoint is for other input or options; restore those, or remove it"
                )
        states, draws = (
            {key.partition(".")[2]: stored[key] for key in stored if key.startswith(group)}
            for group in _GROUPS
        )
        return Progress(states, draws, *(int(stored[count]) for count in _COUNTS))

    def save(self, job: str, reached: Progress, *, now: bool) -> None:
        if (started := time.monotonic()) < self._due and not now:
            return
        arrays = {count: getattr(reached, count) for count in _COUNTS}
        for group in _GROUPS:
            arrays |= {f"{group}.{name}": array for name, array in getattr(reached, group).items()}
        with replacing(self._path) as stream:
            np.savez(stream, version=_VERSION, job=job, **arrays)
        self._due = started + 20 * (time.monotonic() - started)
