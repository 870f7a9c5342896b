"""The folder that `batch` fills: a tree for each input, a summary, and hidden records.

A record says which input a tree is from, and lets a later run see that neither has changed.
"""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, astuple, dataclass, fields, replace
from pathlib import Path
from typing import Any

from phylomds import __version__
from phylomds.errors import DataError
from phylomds.formats.cells import guarded
from phylomds.formats.folders import stem_of
from phylomds.formats.newick import format_newick
from phylomds.formats.streams import Location, reading, write
from phylomds.tree.tree import Tree

_RECORDS = ".phylomds"


@dataclass(frozen=True)
class Job:
    """The input as the user named it and as an absolute path, and the name that its tree gets."""

    file: str
    source: str
    name: str


@dataclass(frozen=True)
class Outcome:
    """A row of the summary. `status` is "done", "skipped" or "failed"."""

    file: str
    status: str
    tree: str = ""
    taxa: int | None = None
    seconds: float | None = None
    log_likelihood: float | None = None
    message: str = ""


def read_paths(source: Location) -> list[str]:
    with reading(source) as text:
        return [line.strip() for _, line in text.lines()]


def _hash(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()


def _file_hash(path: Location) -> str:
    with open(path, "rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def recipe_for(options: dict[str, Any], *maybe_files: str | None) -> str:
    """All but the input that a tree depends on."""
    contents = [_file_hash(name) for name in maybe_files if name and os.path.isfile(name)]
    return repr((__version__, sorted(options.items()), contents))


@dataclass(frozen=True)
class Folder:
    path: Path
    recipe: str

    def plan(self, files: Sequence[str]) -> list[Job]:
        """A job for each distinct path. Where base names clash, a hash of the path is added."""
        (self.path / _RECORDS).mkdir(parents=True, exist_ok=True)
        sources = {os.path.abspath(file): file for file in files}
        stems = {source: stem_of(source)[:200] for source in sources}
        counts = Counter(stem.casefold() for stem in stems.values())
        jobs = []
        for source, file in sources.items():
            plain = Job(file, source, f"{stems[source]}.nwk")
            hashed = replace(plain, name=f"{stems[source]}-{_hash(self._origin(plain))[:10]}.nwk")
            is_free = (
                counts[stems[source].casefold()] == 1 and not (self.path / plain.name).exists()
            )
            # An input keeps the name that it has, or its gene would be there twice.
            keeps_plain = self._is_own(plain) or (is_free and not self._is_own(hashed))
            jobs.append(plain if keeps_plain else hashed)
        return jobs

    def _origin(self, job: Job) -> str:
        """Relative to the folder, so that the two may move together."""
        return os.path.relpath(job.source, self.path)

    def _is_own(self, job: Job) -> bool:
        return self._record(job).get("origin") == self._origin(job)

    def _record(self, job: Job) -> dict[str, Any]:
        with suppress(OSError, ValueError):
            record = json.loads((self.path / _RECORDS / job.name).read_bytes())
            return record if isinstance(record, dict) else {}
        return {}

    def digest(self, job: Job) -> str:
        return _hash(self.recipe + _file_hash(job.source))

    def finished(self, job: Job, digest: str) -> Outcome | None:
        """The outcome of a job that needs no work. An edited tree is left alone."""
        record, tree = self._record(job), self.path / job.name
        if not tree.exists():
            return None
        is_edited = record.get("output") != _file_hash(tree)
        with suppress(KeyError, TypeError):
            if record["input"] == digest:
                outcome = replace(Outcome(**record["outcome"]), file=job.file, status="skipped")
                return replace(outcome, message=f"{job.name} was edited") if is_edited else outcome
        if is_edited:
            raise DataError(
                f"{job.name} was edited, and is out of date; move it away, and run again"
            )
        return None

    def discard(self, job: Job) -> None:
        """Remove a tree that is out of date."""
        (self.path / job.name).unlink(missing_ok=True)

    def save(self, job: Job, digest: str, tree: Tree, outcome: Outcome) -> Outcome:
        text, outcome = format_newick(tree), replace(outcome, tree=job.name)
        record = {"version": 1, "origin": self._origin(job), "input": digest, "output": _hash(text)}
        write(self.path / _RECORDS / job.name, [json.dumps(record | {"outcome": asdict(outcome)})])
        write(self.path / job.name, [text])
        return outcome


def require_own_summary(target: Path) -> None:
    """Refuse to replace a file that no batch wrote."""
    header = "\t".join(field.name for field in fields(Outcome)).encode() + b"\n"
    with suppress(FileNotFoundError), open(target, "rb") as stream:
        if stream.read(len(header)) != header:
            raise DataError(
                f"{target} is not the summary of a batch; move it, or use another folder"
            )


def write_summary(target: Location, outcomes: Sequence[Outcome]) -> None:
    def cell(value: object) -> str:
        if isinstance(value, str):
            return guarded(" ".join(value.splitlines()), "\t")
        return "" if value is None else str(value)

    rows = [[field.name for field in fields(Outcome)], *map(astuple, outcomes)]
    write(target, ("\t".join(map(cell, row)) + "\n" for row in rows))
