"""The record of a run that `--report` writes, and the page of `--html`."""

import json
import logging
import math
import os
import platform
import time
from typing import Any, Self
lazy from importlib.metadata import version

import click

from phylomds import __version__
from phylomds.cli.wording import with_flags
from phylomds.formats.streams import display_name, write
from phylomds.runtime.messages import log
from phylomds.runtime.threads import thread_count
lazy from phylomds.cli.page_wording import caption_of, command_to_repeat
lazy from phylomds.data.matrix import DistanceMatrix
lazy from phylomds.data.names import name_order
lazy from phylomds.distances.brownian import ROOT
lazy from phylomds.distances.source import DistanceSource
lazy from phylomds.likelihood.refine import Refined
lazy from phylomds.mcmc.diagnostics import Diagnosis
lazy from phylomds.mds.landmarks import choose_landmarks
lazy from phylomds.options.settings import Settings
lazy from phylomds.pipeline.analysis import Analysis
lazy from phylomds.plots.page import Provenance, run_page

# Fitting lengths to their distances takes cubic time.
_PICTURED_TAXA = 500


class Report(logging.Handler):
    """Collects warnings and timings inside a `with` block, and writes them if it succeeds."""

    def __init__(self, target: str | None) -> None:
        super().__init__(logging.WARNING)
        self.facts: dict[str, Any] = {}
        self._target = target
        self._warnings: list[str] = []
        self._timings: dict[str, float] = {}
        self._last = time.perf_counter()

    def emit(self, record: logging.LogRecord) -> None:
        self._warnings.append(with_flags(record.getMessage()))

    def finished(self, stage: str) -> None:
        """Charge a stage with the seconds since the last one."""
        before, self._last = self._last, time.perf_counter()
        self._timings[stage] = round(self._last - before, 6)

    def add_likelihoods(self, results: list[Refined]) -> None:
        """The last tree's values stand at the top; if there are several, all follow."""
        entries = [
            {"log_likelihood": each.log_likelihood, "parameters": each.model.parameters()}
            | (
                {"partitions": {x.name: x.model and x.model.parameters() for x in each.partitions}}
                if each.partitions
                else {}
            )
            | ({} if each.strength is None else {"strength": each.strength})
            for each in results
        ]
        self.facts |= entries[-1] | ({"trees": entries} if len(entries) > 1 else {})

    def add_diagnosis(self, diagnosis: Diagnosis) -> None:
        measures = {name: x if math.isfinite(x) else None for name, x in vars(diagnosis).items()}
        self.facts |= {"converged": diagnosis.is_good, "diagnostics": measures}

    def keep_distances(self, distances: DistanceMatrix | DistanceSource) -> None:
        """Keep those of enough taxa for a page's pictures."""
        names = distances.names
        taxa = choose_landmarks(name_order(names)[ROOT in names :], _PICTURED_TAXA, 0)
        self._matrix = DistanceMatrix(tuple(names[taxon] for taxon in taxa), distances.among(taxa))

    def write_page(
        self, target: str, source: str, data: object, settings: Settings, found: Analysis
    ) -> None:
        contents = self._contents()
        facts = self.facts | {"seed": contents["seed"]} | contents["versions"]
        facts |= facts.pop("parameters", {})
        facts.pop("coverage", None)
        command, supply = command_to_repeat(click.get_current_context())
        title = os.path.basename(os.path.abspath(display_name(source)))
        caption = caption_of(data, settings, found)
        provenance = Provenance(command, supply, facts, self._warnings)
        write(target, [run_page(title, found.tree, caption, self._matrix, provenance)])

    def __enter__(self) -> Self:
        log.addHandler(self)
        return self

    def __exit__(self, error_type: type | None, *_: object) -> None:
        log.removeHandler(self)
        if self._target and error_type is None:
            write(self._target, [json.dumps(self._contents(), indent=2, default=str), "\n"])

    def _contents(self) -> dict[str, Any]:
        context = click.get_current_context()
        versions = {"phylomds": __version__, "python": platform.python_version()}
        return {
            "command": context.info_name,
            "versions": versions | {name: version(name) for name in ("numpy", "scipy", "numba")},
            "options": context.params | {"threads": thread_count()},
            "seed": context.params.get("seed"),
            **self.facts,
            "timings": self._timings,
            "warnings": self._warnings,
        }
