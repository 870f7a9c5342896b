"""A folder of sketches: for each genome a NumPy .npz archive, which holds arrays and never code."""

import os
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from phylomds.distances.sketches import Sketch
from phylomds.errors import DataError
from phylomds.formats.streams import Location, replacing

# Any change to the windows, their hash or the arrays needs a new version.
_VERSION = 1


class SketchFile:
    """Where one genome's sketch is kept. It is good for the genome's file as that is just now."""

    def __init__(self, folder: Location, name: str, genome: Location) -> None:
        self._path = Path(folder) / f"{name.replace('%', '%25').replace('/', '%2F')}.sketch.npz"
        # Tools can set the time of modification back, but not that of the last change.
        status = os.stat(genome)
        self._stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"

    def load(self) -> Sketch | None:
        """None if the sketch is absent, damaged or out of date, as it can be made again."""
        try:
            with open(self._path, "rb") as stream, np.load(stream) as stored:
                version = int(stored["version"])
                if version == _VERSION and stored["stamp"] == self._stamp:
                    sizes = int(stored["length"]), int(stored["key_length"])
                    return Sketch(*sizes, stored["keys"], stored["middles"])
        except FileNotFoundError, BadZipFile, EOFError, ValueError, TypeError, KeyError:
            return None
        if version > _VERSION:
            raise DataError(
                f"{self._path} is from a later version of phylomds; name another `sketches` folder"
            )
        return None

    def save(self, sketch: Sketch) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(self._path) as stream:
            np.savez(stream, version=_VERSION, stamp=self._stamp, **sketch._asdict())
