"""What the page of `run --html` says about the tree's numbers, and about repeating the run."""

import re
import shlex

import click

from phylomds.cli.values import INPUT, TREE_INPUT
from phylomds.data.matrix import DistanceMatrix
from phylomds.data.profiles import Profiles
from phylomds.data.sequences import Sequences
from phylomds.data.traits import Traits
from phylomds.data.variable_sites import has_only_variable_sites
from phylomds.models.registry import find_family
from phylomds.options.settings import Settings
from phylomds.pipeline.analysis import Analysis
from phylomds.plots.page import Caption
from phylomds.runtime.messages import counted

_UNITS_OF_DATA: dict[type, str] = {
    DistanceMatrix: "units of the input's distances",
    Profiles: "allele differences",
    Traits: "units of variance under Brownian motion",
}
_UNITS_OF_MODELS = {"snp": "SNPs", "raw": "differences per site"}
_SUBSTITUTIONS = "substitutions per site"
# What the shell passes for <(command), and the other names of standard input.
_PIPE = re.compile(r"(--[\w-]+=)?(/dev/stdin|(?:/dev|/proc/self)/fd/\d+)")


def caption_of(data: object, settings: Settings, found: Analysis) -> Caption:
    """The model, the unit and the kind of support of a run's tree.

    Args:
        data: The run's input.
        settings: Its options.
        found: Its result.
    """
    caveat = " The alignment holds only variable sites, so lengths are not per site of the genome."
    caveat *= _lacks_constant_sites(found.alignment or data, settings)
    if not (refined := found.refined):
        unit = _distance_unit(data, settings, bool(caveat))
        method = f"This is a distance tree ({found.model}).{caveat * (unit != 'SNPs')}"
        return Caption(method, unit, _supports(settings, found))
    models = dict.fromkeys(str(each.model) for each in refined.partitions or [refined])
    parts = f", in {counted(len(refined.partitions), 'partition')}" * bool(refined.partitions)
    method = (
        f"This is a maximum-likelihood tree under {', '.join(models)}{parts}. "
        f"The search began at a distance tree ({found.model}).{caveat}"
    )
    return Caption(method, _SUBSTITUTIONS, _supports(settings, found))


def _lacks_constant_sites(data: object, settings: Settings) -> bool:
    if not isinstance(data, Sequences) or settings.pairs or settings.constant_sites:
        return False
    return has_only_variable_sites(data)


def _distance_unit(data: object, settings: Settings, only_snps: bool) -> str:
    family = find_family(settings.model or ("raw" if only_snps and not settings.gamma else ""))
    of_model = _UNITS_OF_MODELS.get(family.name if family else "", _SUBSTITUTIONS)
    unit = _UNITS_OF_DATA.get(type(data), of_model)
    geometry = settings.transform, settings.search.objective_for(settings.transform)
    powers = {("sqrt", "length"): "square roots", ("none", "brownian"): "squares"}
    return f"{powers[geometry]} of {unit}" if geometry in powers and not settings.refit else unit


def _supports(settings: Settings, found: Analysis) -> str:
    refinement, replicates = settings.refinement, len(found.replicates)
    if refinement and refinement.support:
        return "SH-like local supports, from 0 to 1, which test a split against its two rivals"
    if refinement and refinement.fast_bootstrap:
        count = counted(refinement.fast_bootstrap, "replicate")
        return f"fast bootstrap supports in the manner of UFBoot2 ({count}), from 0 to 1"
    if not replicates:
        return ""
    if settings.bayes:
        kind, trees = "Bayesian MDS", counted(replicates, "posterior draw")
    else:
        kind, trees = "bootstrap", counted(replicates, "replicate")
    if settings.transfer:
        return f"{kind} transfer supports ({trees}), from 0 to 1"
    return f"{kind} supports, from 0 to 1: the share of {trees} with that split"


def command_to_repeat(context: click.Context) -> tuple[str, str]:
    """The command, with a variable for each pipe that it read, and what the user must supply.

    Args:
        context: That of the running command.
    """
    words, variables = ["phylomds"], list[str]()

    def new_variable() -> str:
        variables.append(f"INPUT{len(variables) + 1}" if variables else "INPUT")
        return f'"${variables[-1]}"'

    for argument in context.meta["arguments"]:
        pipe = _PIPE.fullmatch(argument)
        words.append((pipe[1] or "") + new_variable() if pipe else shlex.quote(argument))
    if _reads_standard_input(context):
        words.append(f"< {new_variable()}")
    supply = "Run this in the same folder."
    if variables:
        assignments = " ".join(f"{name}=FILE" for name in variables)
        supply += (
            " This run read piped input, which the page does not hold. "
            f"First name a file with the same data, on a line of its own: {assignments}"
        )
    return " ".join(words), supply


def _reads_standard_input(context: click.Context) -> bool:
    given = context.params
    inputs = [
        given.get(option.name or "")
        for option in context.command.params
        if option.type in (INPUT, TREE_INPUT)
    ]
    return "-" in (*inputs, *given["files"]) or not (given["files"] or given["listing"])
