"""One file of a batch, on a thread or on a cluster's worker."""

import logging
import time
from dataclasses import dataclass, replace

from phylomds.cli.run_options import with_partitions
from phylomds.cli.tree_options import rooter
from phylomds.cli.wording import with_flags
from phylomds.errors import DataError, OptionError
from phylomds.formats.batch import Folder, Job, Outcome
from phylomds.formats.inputs import read_reference, reading_input
from phylomds.options.reading import Reading
from phylomds.options.settings import Settings
from phylomds.pipeline.run import analyse
from phylomds.runtime.cluster import WORKERS_DIED
from phylomds.runtime.messages import silenced


def lost(job: Job) -> Outcome:
    return Outcome(job.file, "failed", message=WORKERS_DIED)


@dataclass(frozen=True)
class Builder:
    folder: Folder
    reading: Reading
    settings: Settings
    reference: str | None
    partitions: str | None
    midpoint: bool
    outgroup: str | None

    def build(self, job: Job) -> Outcome:
        try:
            digest = self.folder.digest(job)
            if outcome := self.folder.finished(job, digest):
                return outcome
            self.folder.discard(job)
            return self._build(job, digest)
        except (DataError, OptionError) as error:
            message = error.args[0]
        except OSError as error:
            message = error.strerror or str(error)
        except Exception as error:  # even a fault of ours must not cost the other files
            message = repr(error)
        return Outcome(job.file, "failed", message=with_flags(message))

    def _build(self, job: Job, digest: str) -> Outcome:
        started = time.perf_counter()
        with silenced() as messages, reading_input(job.source, self.reading) as data:
            rooted = rooter(self.midpoint, self.outgroup, data.names)
            settings = replace(self.settings, reference=read_reference(self.reference, data))
            settings = with_partitions(settings, data, self.partitions)
            tree = rooted((found := analyse(data, settings)).tree)
        warnings = (
            with_flags(each.getMessage()) for each in messages if each.levelno >= logging.WARNING
        )
        seconds = round(time.perf_counter() - started, 3)
        outcome = Outcome(
            job.file, "done", "", len(tree), seconds, found.log_likelihood, "; ".join(warnings)
        )
        return self.folder.save(job, digest, tree, outcome)
