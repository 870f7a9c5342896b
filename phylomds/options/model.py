"""The model of a likelihood, and IQ-TREE's notation for it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from phylomds.checks import require_choice, require_count, require_positive
from phylomds.errors import OptionError
from phylomds.models.registry import Family, families, family_for

Rates = Literal["gamma", "none", "free"]
FrequencyKind = Literal["counted", "estimated"]

AUTO = "auto"
MOST_CATEGORIES = 32
#: The fields that hold numbers, in the order in which they are reported.
PARAMETERS = (
    *("gamma", "kappa", "frequencies", "exchanges"),
    *("invariant", "free_rates", "free_weights", "rate"),
)
_TERM = re.compile(r"(?:^|\+)\s*(\w+)\s*(?:\{([^}]*)\})?\s*")


@dataclass(frozen=True)
class Model:
    """A substitution model with the rates of its sites. A parameter that is None is estimated.

    Args:
        name: A matrix such as "hky" or "lg"; a whole model in IQ-TREE's notation, such as
            "GTR+F+I+G4"; or "auto", to choose by BIC. By default gtr, or lg for proteins.
        rates: How rates vary between sites, unless `name` has parts after a +.
        gamma: The shape of gamma rates.
        kappa: The ratio of transitions' rate to transversions', for k80 and hky.
        frequencies: Of the states. Where the matrix has them, they are by default counted.
        exchanges: The rates of AC, AG, AT, CG, CT and GT.
        categories: The number of gamma or free rates.
        frequency_kind: +F or +FO, where that is not the matrix's own way.
        has_invariant: +I, whether some sites cannot change.
        invariant: Their share.
        free_rates: The rates of +R, which are scaled to a mean of 1.
        free_weights: The share of the sites at each.
        conditioned: +ASC, whether constant columns were left out. None recognises that.
        rate: That of a partition, relative to the whole alignment's.

    Example:
        >>> str(Model("gtr+i+g"))
        'GTR+F+I+G4'
    """

    name: str | None = None
    rates: Rates = "gamma"
    gamma: float | None = None
    kappa: float | None = None
    frequencies: Sequence[float] | None = None
    exchanges: Sequence[float] | None = None
    categories: int = 4
    frequency_kind: FrequencyKind | None = None
    has_invariant: bool = False
    invariant: float | None = None
    free_rates: Sequence[float] | None = None
    free_weights: Sequence[float] | None = None
    conditioned: bool | None = None
    rate: float | None = None

    def __post_init__(self) -> None:
        if self.name is not None:
            vars(self).update(_parse(self.name))
        require_choice("rates", self.rates, Rates)
        require_choice("frequency_kind", self.frequency_kind, FrequencyKind | None)
        require_count("categories", self.categories, 1)
        for name in PARAMETERS:
            value = getattr(self, name)
            for number in value if hasattr(value, "__len__") else [value]:
                require_positive(name, number)
        if self.categories > MOST_CATEGORIES:
            raise OptionError(f"a model has at most {MOST_CATEGORIES} categories of rates")
        if self.conditioned and self.has_invariant:
            raise OptionError("+ASC excludes +I")
        if self.gamma and self.rates != "gamma":
            raise OptionError("only gamma rates have a shape")
        if self.invariant and not (self.has_invariant and self.invariant < 1):
            raise OptionError("the share of invariant sites is below 1, and needs +I")
        for values in (self.free_rates, self.free_weights):
            if values is not None and (self.rates != "free" or len(values) != self.categories):
                raise OptionError("+R needs a weight and a rate for each of its categories")

    def filled(self, **values: Any) -> Model:
        """`replace` without the checks, for values that an optimiser made."""
        model = object.__new__(Model)
        vars(model).update(vars(self), **values)
        return model

    def with_one_rate(self) -> Model:
        """The same matrix, with no variation of rate between the sites."""
        return self.filled(rates="none", gamma=None, has_invariant=False, invariant=None)

    def family(self, alphabet: str | None = None) -> Family:
        """The matrix, checked against the alphabet."""
        return family_for(None if self.name == AUTO else self.name, "likelihood", alphabet)

    def parameters(self) -> dict[str, Any]:
        """The model's name and rates, and each number that it has."""
        known = {
            name: getattr(self, name) for name in PARAMETERS if getattr(self, name) is not None
        }
        return {"model": self.name, "rates": self.rates, **known, "notation": str(self)}

    def __str__(self) -> str:
        if self.name == AUTO:
            return "the model of least BIC"
        family = self.family()
        has_own = family.has_frequencies or self.frequency_kind or self.frequencies
        return "".join(
            [
                family.label,
                ("+FO" if self.frequency_kind == "estimated" else "+F") if has_own else "",
                "+ASC" if self.conditioned else "",
                "+I" if self.has_invariant else "",
                {"gamma": f"+G{self.categories}", "free": f"+R{self.categories}"}.get(
                    self.rates, ""
                ),
            ]
        )


def _parse(notation: str) -> dict[str, Any]:
    """The fields that a name sets.

    Braces hold fixed values, as in GTR{1,2,1,1,2}+I{0.2}+G4{0.5}.
    """
    if notation.lower() == AUTO:
        return {"name": AUTO}
    if _TERM.sub("", notation) or not notation:
        raise OptionError(f'"{notation}" is not a model such as GTR+F+I+G4')
    (name, values), *terms = (
        (term.upper(), _numbers(text)) for term, text in _TERM.findall(notation)
    )
    family = family_for(name.lower(), "likelihood")
    found: dict[str, Any] = {"name": family.name} | _exchanges(family, values)
    found |= {"rates": "none"} if terms else {}
    for term, values in terms:
        found |= _term(term, values, family)
    return found


def _numbers(text: str) -> list[float]:
    try:
        return [float(number) for number in re.split("[,/]", text) if text]
    except ValueError:
        raise OptionError(f'"{text}" is not a list of numbers') from None


def _exchanges(family: Family, values: list[float]) -> dict[str, Any]:
    if not values:
        return {}
    if family.has_kappa and len(values) == 1:
        return {"kappa": values[0]}
    if len(values) == 6:
        return {"exchanges": values}
    if len(values) != len(family.free_classes):
        raise OptionError(f"{family.label} has {len(family.free_classes)} rates, not {len(values)}")
    return {"exchanges": family.exchanges_from(values)}


def _term(term: str, values: list[float], family: Family) -> dict[str, Any]:
    if term in ("F", "FC", "FO", "FQ", "FE"):
        is_equal = term in ("FQ", "FE")
        kind = {} if is_equal else {"frequency_kind": "estimated" if term == "FO" else "counted"}
        # K2P+F is HKY, and GTR+FQ is SYM.
        for other in families("likelihood", "dna"):
            if other.classes == family.classes and other.has_frequencies != is_equal:
                return {"name": other.name, **kind, **({"frequencies": values} if values else {})}
        values = [1.0] * 20 if is_equal else values
        return kind | ({"frequencies": values} if values else {})
    if term == "ASC":
        return {"conditioned": True}
    if term == "I" and len(values) < 2:
        return {"has_invariant": True, **dict(zip(["invariant"], values))}
    if (rates := re.fullmatch(r"([GR])(\d{0,3})", term)) and (rates[1] == "R" or len(values) < 2):
        count = {"categories": int(rates[2] or 4)}
        if rates[1] == "G":
            return {"rates": "gamma", **count, **dict(zip(["gamma"], values))}
        fixed = {"free_weights": values[::2], "free_rates": values[1::2]} if values else {}
        return {"rates": "free", **count, **fixed}
    raise OptionError(f"a model has no part +{term}; choose from +F, +FO, +FQ, +I, +G, +R and +ASC")
