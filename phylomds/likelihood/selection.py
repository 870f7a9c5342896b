"""Choosing models by BIC on one tree, and merging the partitions that BIC would."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from phylomds.data.arrays import Floats
from phylomds.likelihood.fitted import FittedTree
from phylomds.likelihood.free_rates import with_free_rates
from phylomds.likelihood.parameter_space import for_data
from phylomds.likelihood.parameters import ParameterFit
from phylomds.likelihood.problem import Problem
from phylomds.likelihood.search import fit_lengths_and_models
from phylomds.likelihood.site_models import Models, process_for
from phylomds.models.registry import families
from phylomds.options.likelihood import Partition
from phylomds.options.model import AUTO, Model
from phylomds.runtime.messages import counted, log

_MOST_FREE_RATES = 10
# Every matrix is scored with the richest one's estimates, and so many are fitted roughly. The
# finalists go on, unless they are this far behind.
_FITTED, _FINALISTS, _HOPELESS = 6, 3, 12.0
_ROUGH, _FINE = 0.5, 0.25
_PAIRS_PER_SUBSET = 2
_SHOWN = 10
_OF_RATE_MODEL = ("rates", "categories", "has_invariant")
_OF_MATRIX = ("name", "kappa", "exchanges", "frequencies")


class _Candidate(NamedTuple):
    """A model as it is asked for, and with its estimates. `bic` leaves out the lengths."""

    asked: Model
    estimate: Model
    log_likelihood: float
    parameters: int
    bic: float


def starting_models(problem: Problem) -> Models:
    """The problem's models, with the default wherever one is to be chosen."""
    return tuple(
        for_data(Model(conditioned=model.conditioned), problem.patterns, part)
        if model.name == AUTO
        else model
        for part, model in enumerate(problem.models)
    )


def select(problem: Problem, fitted: FittedTree) -> tuple[Problem, Models]:
    """The problem with its models chosen, and their estimates. `fitted` has the starting models."""
    if len(problem.models) > 1 and all(model.name == AUTO for model in problem.models):
        problem, fitted = _merged(problem, fitted)
    selection = _Selection(problem, fitted)
    matrices = selection.screen_matrices()
    selection.try_rates([own[0] for own in matrices])
    for rank in range(_FINALISTS):
        rivals = [own[rank] if own[rank].bic < own[0].bic + _HOPELESS else None for own in matrices]
        if rank and any(rivals):
            selection.try_matrices(rivals)
    selection.show()
    best = selection.best()
    chosen = problem.with_models(tuple(each.asked for each in best))
    return chosen, tuple(each.estimate for each in best)


def _candidates(fit: ParameterFit, values: Floats, sites: float) -> list[_Candidate]:
    found = []
    for asked, estimate, value, count in zip(
        fit.space.models, fit.models, values, fit.space.counts()
    ):
        count += len(asked.frequencies) - 1 if asked.frequencies else 0
        found.append(_Candidate(asked, estimate, value, count, count * math.log(sites) - 2 * value))
    return found


class _Selection:
    """Every partition tries its next model at once. A single one has the lengths refitted too."""

    def __init__(self, problem: Problem, fitted: FittedTree) -> None:
        self._problem, self._fitted = problem, fitted
        self._tried: list[list[_Candidate]] = [[] for _ in problem.models]
        self._defaults = starting_models(problem)

    def best(self) -> list[_Candidate]:
        return [min(own, key=lambda each: each.bic) for own in self._tried]

    def _fit(
        self, models: Sequence[Model], starts: Sequence[Model], tolerance: float = _FINE
    ) -> list[_Candidate]:
        """An infinite tolerance only scores the starts. Only fits to _FINE can be chosen."""
        given, fitted = self._problem.models, self._fitted
        asked = [
            for_data(model, fitted.patterns, part) if own.name == AUTO else own
            for part, (model, own) in enumerate(zip(models, given))
        ]
        fit, is_final = ParameterFit(asked, starts), tolerance == _FINE
        if tolerance == math.inf:
            values = fitted.patterns.by_partition(fitted.scorer(np.float32)(fit.models))
        elif is_final and len(asked) == 1:
            fitted = fit_lengths_and_models(
                replace(fitted, models=fit.models), fit, np.random.default_rng(0), _FINE
            )
            values = np.array([fitted.log_likelihood()])
        else:
            values = fit.climb(fitted, tolerance)
        found = _candidates(fit, values, fitted.patterns.sites)
        if is_final:
            for own, each in zip(self._tried, found):
                own.append(each)
            if len(asked) == 1 and found[0] is self.best()[0]:
                self._fitted = fitted
        return found

    def screen_matrices(self) -> list[list[_Candidate]]:
        """For each partition, every matrix under gamma rates, the best first."""
        alphabet, found = self._fitted.patterns.alphabet.name, []

        def fit(name: str, kind: str | None, starts: Models, tolerance: float) -> list[_Candidate]:
            plain = Model().filled(name=name, frequency_kind=kind)
            models = [plain.filled(conditioned=each.conditioned) for each in self._defaults]
            return self._fit(models, starts, tolerance)

        def ranked(rounds: list[list[_Candidate]]) -> list[list[_Candidate]]:
            return [sorted(own, key=lambda each: each.bic) for own in zip(*rounds)]

        general = symmetric = self._fitted.models
        if alphabet == "dna":
            symmetric = tuple(each.estimate for each in fit("sym", None, general, _ROUGH))
        for family in families("likelihood", alphabet):
            for kind in (None, "counted") if alphabet == "protein" else (None,):
                starts = general if family.has_frequencies else symmetric
                found.append(fit(family.name, kind, starts, math.inf))
        return ranked(
            [
                self._fit([x.asked for x in rank], [x.estimate for x in rank], _ROUGH)
                for rank in [*zip(*ranked(found))][:_FITTED]
            ]
        )

    def try_rates(self, matrices: list[_Candidate]) -> None:
        """Free rates get more categories while that helps any partition."""

        def fit(starts: Sequence[Model], **rates: object) -> list[_Candidate]:
            # Lewis's correction allows no invariant sites.
            models = [m.asked.filled(**rates) for m in matrices]
            return self._fit(
                [m.filled(has_invariant=False) if m.conditioned else m for m in models], starts
            )

        starts = [each.estimate for each in matrices]
        gamma = [each.estimate for each in fit(starts)]
        fit(
            [each.filled(gamma=min(50, 2 * (each.gamma or 1))) for each in gamma],
            has_invariant=True,
        )
        if len(starts) > 1 or (gamma[0].gamma or 1) > 1 or self._fitted.patterns.sites < 5000:
            for has_invariant in (False, True):
                fit(gamma, rates="none", has_invariant=has_invariant)
        before = np.full(len(starts), np.inf)
        for categories in range(2, _MOST_FREE_RATES + 1):
            found = fit(
                with_free_rates(self._fitted, gamma, categories),
                rates="free",
                categories=categories,
            )
            if (before <= (now := np.array([each.bic for each in found]))).all():
                break
            before = np.where(now < before, now, -np.inf)

    def try_matrices(self, rivals: list[_Candidate | None]) -> None:
        """Other matrices, under each partition's best rates."""
        models, starts = [], []
        for best, rival in zip(self.best(), rivals):
            rival = rival or best
            rates = {name: getattr(best.asked, name) for name in _OF_RATE_MODEL}
            matrix = {name: getattr(rival.estimate, name) for name in _OF_MATRIX}
            models.append(rival.asked.filled(**rates))
            starts.append(best.estimate.filled(**matrix))
        self._fit(models, starts)

    def show(self) -> None:
        patterns, several = self._fitted.patterns, len(self._tried) > 1
        shared = 2 * len(self._problem.patterns) - 3 + len(self._tried) - 1
        extra, best = shared * math.log(patterns.sites), self.best()
        if several:
            rows = [(each, f"  {own.name}") for each, own in zip(best, self._problem.partitions)]
        else:
            rows = [
                (each, "") for each in sorted(self._tried[0], key=lambda each: each.bic)[:_SHOWN]
            ]
        lines = [
            f"{'model':<20}{'log-likelihood':>15}{'parameters':>12}{'BIC':>14}"
            + "  partition" * several
        ]
        for each, name in rows:
            bic = each.bic + extra * (not several)
            numbers = f"{each.log_likelihood:15.2f}{each.parameters:12}{bic:14.2f}"
            lines.append(f"{each.asked!s:<20}{numbers}{name}")
        log.info("\n".join(lines), extra={"bare": True})
        chosen = f"models for {counted(len(best), 'partition')}" if several else best[0].asked
        log.info(f"chose {chosen}, with BIC {sum(each.bic for each in best) + extra:.2f}")


def _merged(problem: Problem, fitted: FittedTree) -> tuple[Problem, FittedTree]:
    """In each round, the pairs of subsets whose estimates are most alike are tried as one."""
    patterns, sites = fitted.patterns, fitted.patterns.sites
    subsets = [[part] for part in range(len(problem.models))]

    def regrouped(groups: list[list[int]], whole: FittedTree) -> FittedTree:
        columns = [np.concatenate([patterns.columns(part) for part in own]) for own in groups]
        flags = [bool(patterns.conditioned[own[0]]) for own in groups]
        return replace(whole, patterns=whole.patterns.regrouped(columns, flags))

    def fit(groups: list[list[int]], starts: list[Model]) -> list[_Candidate]:
        own = regrouped(groups, fitted)
        models = [
            for_data(Model(conditioned=x.conditioned), own.patterns, p)
            for p, x in enumerate(starts)
        ]
        parameters = ParameterFit(models, starts)
        return _candidates(parameters, parameters.climb(own, _ROUGH), sites)

    found, refused = fit(subsets, list(fitted.models)), set[tuple[int, ...]]()
    while pairs := _similar_pairs(found, subsets, refused):
        joined = fit(
            [subsets[a] + subsets[b] for a, b in pairs], [found[a].estimate for a, _ in pairs]
        )
        # One of the two rates is saved too.
        gains = [
            found[a].bic + found[b].bic + math.log(sites) - x.bic
            for (a, b), x in zip(pairs, joined)
        ]
        used: set[int] = set()
        for place in np.argsort(gains)[::-1].tolist():
            a, b = pairs[place]
            if gains[place] <= 0:
                refused.add((*subsets[a], -1, *subsets[b]))
            elif not used & {a, b}:
                used |= {a, b}
                subsets[a], found[a], subsets[b] = subsets[a] + subsets[b], joined[place], []
        if not used:
            break
        found, subsets = [x for x, own in zip(found, subsets) if own], [*filter(None, subsets)]
    log.info(f"merged {counted(len(problem.models), 'partition')} into {len(subsets):,}")
    partitions = tuple(
        Partition(
            "+".join(problem.partitions[part].name for part in sorted(own)),
            [site for part in own for site in problem.partitions[part].sites],
            problem.models[own[0]],
        )
        for own in subsets
    )
    whole = regrouped(subsets, replace(fitted, patterns=problem.patterns)).patterns
    estimates = tuple(each.estimate for each in found)
    return Problem(whole, partitions), replace(regrouped(subsets, fitted), models=estimates)


def _similar_pairs(
    found: list[_Candidate], subsets: list[list[int]], refused: set[tuple[int, ...]]
) -> list[tuple[int, int]]:
    points = []
    for each in found:
        process = process_for(each.estimate)
        rates = [each.estimate.rate or 1, each.estimate.gamma or 1]
        exchanges = np.log(process.exchanges[np.triu_indices(4, 1)] + 0.1)
        logs = np.log(np.minimum(rates, [np.inf, 5])) * [3, 1]
        points.append([*logs, *(exchanges - exchanges.mean()) / 2, *(10 * process.frequencies)])
    apart = np.square(np.array(points)[:, None] - points).sum(axis=2)
    pairs = sorted(
        zip(*(x.tolist() for x in np.triu_indices(len(found), 1))), key=apart.__getitem__
    )
    fresh = [(a, b) for a, b in pairs if (*subsets[a], -1, *subsets[b]) not in refused]
    return fresh[: _PAIRS_PER_SUBSET * len(found)]
