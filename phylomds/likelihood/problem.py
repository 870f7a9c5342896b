"""What a likelihood is of: the patterns of a tree's leaves, and a model for each partition."""

from dataclasses import dataclass, replace

import numpy as np

from phylomds.checks import require_type
from phylomds.data.names import find_all_names, name_order
from phylomds.data.sequences import Sequences
from phylomds.data.sparse_rows import SparseRows
from phylomds.data.variable_sites import constant_sites_to_add, has_only_variable_sites
from phylomds.errors import DataError, OptionError
from phylomds.likelihood.parameter_space import for_data
from phylomds.likelihood.patterns import Patterns
from phylomds.likelihood.site_models import Models
from phylomds.options.likelihood import Partition, Refinement, Sampling
from phylomds.options.model import AUTO, Model
from phylomds.runtime.messages import counted, log, some
from phylomds.tree.tree import Tree


@dataclass(frozen=True, eq=False)
class Problem:
    """Each partition has its model, with any counted frequencies filled in."""

    patterns: Patterns
    partitions: tuple[Partition, ...]

    @property
    def models(self) -> Models:
        return tuple(each.model or Model() for each in self.partitions)

    def with_models(self, models: Models) -> Problem:
        partitions = (replace(each, model=model) for each, model in zip(self.partitions, models))
        return replace(self, partitions=tuple(partitions))

    @classmethod
    def of(
        cls, alignment: Sequences, options: Refinement | Sampling, rows: SparseRows | None = None
    ) -> Problem:
        """Given the alignment's sparse `rows`, the patterns are those of their reference alone."""
        partitions = _covering_partitions(options, alignment.site_count())
        sites = [each.sites for each in partitions] if options.partitions else []
        patterns = (
            Patterns.of_reference(alignment.names, rows) if rows else Patterns.of(alignment, sites)
        )
        if (left_out := constant_sites_to_add(alignment, options.constant_sites)) is not None:
            if len(partitions) > 1:
                raise OptionError("`constant_sites` is for DNA in one partition")
            patterns = patterns.with_constant_sites(left_out)
        models = [each.model or options.model for each in partitions]
        is_undecided = options.constant_sites is None and all(
            model.conditioned is None and not model.has_invariant for model in models
        )
        if is_undecided and not rows and has_only_variable_sites(alignment):
            log.warning(
                "no column is constant, so the likelihood has Lewis's correction (+ASC), and"
                " lengths are only in proportion; `constant_sites` gives true ones"
            )
            models = [model.filled(conditioned=True) for model in models]
        if any(conditioned := [bool(model.conditioned) for model in models]):
            patterns = _conditioned(patterns, conditioned)
        checked = (
            model if model.name == AUTO else for_data(model, patterns, part)
            for part, model in enumerate(models)
        )
        return cls(patterns, tuple(partitions)).with_models(tuple(checked))


def matched(alignment: Sequences, tree: Tree) -> tuple[Sequences, Tree]:
    """The sequences of the tree's leaves, and the tree, both in order of name."""
    require_type("alignment", alignment, Sequences)
    require_type("tree", tree, Tree)
    rows = find_all_names(tree.names, alignment.names, "the alignment").tolist()
    if len(rows) < 3:
        raise DataError("a likelihood needs at least 3 taxa")
    names = tuple(alignment.names[row] for row in rows)
    alignment.site_count()
    if extra := sorted(set(alignment.names) - set(names)):
        log.warning(
            f"left out, as the tree lacks them (refining with `add` places them): {some(extra)}"
        )
    if (order := sorted(rows, key=alignment.names.__getitem__)) != list(range(len(alignment))):
        alignment = alignment.of_taxa(order)
    tree = replace(tree, names=names).with_leaf_order(name_order(names))
    return alignment.for_analysis, tree


def _covering_partitions(options: Refinement | Sampling, sites: int) -> list[Partition]:
    """The partitions, checked; with one more for any sites that they leave out."""
    if not (partitions := list(options.partitions)):
        return [Partition("all", range(sites))]
    owners = np.full(sites, -1)
    for number, each in enumerate(partitions):
        own = np.asarray(each.sites, dtype=np.int64)
        if not len(own) or own.min() < 0 or own.max() >= sites:
            raise DataError(f'partition "{each.name}" is empty, or not within the {sites:,} sites')
        if len(shared := own[owners[own] >= 0]):
            other = partitions[owners[shared[0]]].name
            raise DataError(f'site {shared[0] + 1:,} is in both "{other}" and "{each.name}"')
        owners[own] = number
    if len(rest := np.flatnonzero(owners < 0)):
        log.warning(f"the {counted(len(rest), 'site')} in no partition get one of their own")
        partitions.append(Partition("rest", rest.tolist()))
    return partitions


def _conditioned(patterns: Patterns, flags: list[bool]) -> Patterns:
    """Lewis's correction allows only columns that surely vary."""
    groups = [patterns.columns(part) for part in range(len(flags))]
    kept = [own[patterns.constant[own] == 0] if flag else own for own, flag in zip(groups, flags)]
    if not all(map(len, kept)):
        raise DataError("+ASC needs columns that vary")
    if dropped := int(patterns.sites - patterns.weights[np.concatenate(kept)].sum()):
        log.warning(f"left out {counted(dropped, 'column')} that may be constant, as +ASC requires")
    return patterns.regrouped(kept, flags)
