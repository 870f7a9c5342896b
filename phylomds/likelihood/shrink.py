"""Refinement under a penalty: the likeliest tree first, then the ridge or the lasso."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from phylomds.data.names import find_all_names
from phylomds.data.sequences import Sequences
from phylomds.data.tree import Tree
from phylomds.errors import DataError, OptionError
from phylomds.likelihood.lasso import choose_strength, lasso
from phylomds.likelihood.refine import Refined, Refinement, likeliest, matched
from phylomds.likelihood.ridge import cross_validate, ridge, with_fitted_lengths
from phylomds.runtime.messages import counted, log


@dataclass(frozen=True)
class Penalty:
    """With no `strengths`, one is chosen. `guide_lengths` keeps the guide's own lengths."""

    kind: Literal["ridge", "lasso", "adaptive-lasso"]
    strengths: Sequence[float] = ()
    guide: Tree | None = None
    guide_lengths: bool = False

    def __post_init__(self) -> None:
        if self.kind not in ("ridge", "lasso", "adaptive-lasso"):
            raise OptionError(f"there is no penalty {self.kind!r}")
        if (self.kind == "ridge") != bool(self.guide) or (self.guide_lengths and not self.guide):
            raise OptionError("the ridge needs --guide, and no other penalty takes one")
        if not all(0 <= strength <= 1e12 for strength in self.strengths):
            raise OptionError("a strength must be from 0 to 1e12")


def shrink(
    alignment: Sequences, tree: Tree, penalty: Penalty, refinement: Refinement | None = None
) -> list[Refined]:
    """A tree for each strength. The model's parameters are those of the likeliest tree."""
    refinement = refinement or Refinement()
    if refinement.support or refinement.effort == "score":
        raise OptionError("a penalty excludes --support and --score-only")
    patterns, start = matched(alignment, tree)
    guide = penalty.guide and _matched_guide(penalty.guide, patterns.names, penalty.guide_lengths)
    model, rng = refinement.model.for_data(patterns), np.random.default_rng(refinement.seed)
    best, strengths = likeliest(patterns, model, start, refinement.effort, rng), penalty.strengths
    if guide:
        searches, refits = refinement.effort != "lengths", not penalty.guide_lengths
        strengths = strengths or [
            cross_validate(
                best, guide, refits_guide=refits, searches=searches, seed=refinement.seed
            )
        ]
        guide = with_fitted_lengths(guide, best) if refits else guide
        shrunk = [ridge(best, guide, strength, searches=searches) for strength in strengths]
        trees = [each.tree() for each in shrunk]
    else:
        adaptive = penalty.kind == "adaptive-lasso"
        strengths = strengths or [choose_strength(best, adaptive=adaptive)]
        shrunk = [lasso(best, strength, adaptive=adaptive) for strength in strengths]
        trees = [_without_empty_edges(each.tree()) for each in shrunk]
    return [
        Refined(found, each.model, each.log_likelihood(), strength)
        for found, each, strength in zip(trees, shrunk, strengths)
    ]


def _matched_guide(guide: Tree, names: tuple[str, ...], keeps_lengths: bool) -> Tree:
    guide = guide.pruned(find_all_names(names, guide.names, "the guide tree")).unrooted()
    if keeps_lengths and not (guide.lengths[:-1] >= 0).all():
        raise DataError("--guide-lengths needs a guide with lengths of 0 or more")
    return replace(guide, names=names)


def _without_empty_edges(tree: Tree) -> Tree:
    is_empty = tree.lengths == 0
    inner, leaves = is_empty[len(tree) :].sum(), is_empty[: len(tree)].sum()
    log.info(f"length 0: {counted(inner, 'inner edge')} and {counted(leaves, 'leaf edge')}")
    return tree.collapsed(is_empty)
