"""Refinement under a penalty: the ML tree first, then the ridge or the lasso."""

from dataclasses import replace

from phylomds.data.names import find_all_names
from phylomds.data.sequences import Sequences
from phylomds.errors import DataError, OptionError
from phylomds.likelihood.lasso import choose_strength, lasso
from phylomds.likelihood.ml_tree import Plan, ml_tree
from phylomds.likelihood.problem import Problem, matched
from phylomds.likelihood.refine import Refined
from phylomds.likelihood.ridge import cross_validate, ridge, with_fitted_lengths
from phylomds.options.likelihood import Penalty, Refinement
from phylomds.runtime.messages import counted, log
from phylomds.tree.constraint import Constraint
from phylomds.tree.tree import Tree


def shrink(
    alignment: Sequences, tree: Tree, penalty: Penalty, refinement: Refinement | None = None
) -> list[Refined]:
    """Refine a tree under a penalty.

    Args:
        alignment: It must have a sequence for every leaf.
        tree: Where to start.
        penalty: Its kind and strengths, and the ridge's guide.
        refinement: The model, and how much may change.

    Returns:
        A tree for each strength. The model's parameters are those of the ML tree.
    """
    refinement = refinement or Refinement()
    others = refinement.support, refinement.fast_bootstrap, refinement.constraint, refinement.add
    if any(others) or refinement.effort == "score":
        raise OptionError('a penalty excludes supports, `constraint`, `add` and `effort="score"`')
    alignment, start = matched(alignment, tree)
    guide = penalty.guide and _matched_guide(penalty.guide, start.names, penalty.guide_lengths)
    plan = Plan(start, refinement.effort, refinement.seed, Constraint.none())
    strengths = penalty.strengths
    problem, best = ml_tree(Problem.of(alignment, refinement), plan)
    if guide:
        searches, refits = refinement.effort != "lengths", not penalty.guide_lengths
        strengths = strengths or [
            cross_validate(
                best, guide, refits_guide=refits, searches=searches, seed=refinement.seed
            )
        ]
        guide = with_fitted_lengths(guide, best) if refits else guide
        shrunk = [ridge(best, guide, strength, searches=searches) for strength in strengths]
        trees = [each.to_tree() for each in shrunk]
    else:
        adaptive = penalty.kind == "adaptive-lasso"
        strengths = strengths or [choose_strength(best, adaptive=adaptive)]
        shrunk = [lasso(best, strength, adaptive=adaptive) for strength in strengths]
        trees = [_without_empty_edges(each.to_tree()) for each in shrunk]
    return [
        Refined.of(found, problem.with_models(each.models), each.log_likelihood(), strength)
        for found, each, strength in zip(trees, shrunk, strengths)
    ]


def _matched_guide(guide: Tree, names: tuple[str, ...], keeps_lengths: bool) -> Tree:
    guide = guide.pruned(find_all_names(names, guide.names, "the guide tree")).unrooted()
    if keeps_lengths and not (guide.lengths[:-1] >= 0).all():
        raise DataError("`guide_lengths` needs a guide with lengths of 0 or more")
    return replace(guide, names=names)


def _without_empty_edges(tree: Tree) -> Tree:
    is_empty = tree.lengths == 0
    inner, leaves = is_empty[len(tree) :].sum(), is_empty[: len(tree)].sum()
    log.info(f"length 0: {counted(inner, 'inner edge')} and {counted(leaves, 'leaf edge')}")
    return tree.collapsed(is_empty)
