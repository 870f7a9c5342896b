"""Every model's name, and what it can be used for. Nothing here loads numpy."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal

from phylomds.errors import OptionError

AlphabetName = Literal["dna", "protein"]
Use = Literal["distance", "likelihood"]


@dataclass(frozen=True)
class Family:
    """A substitution model without its parameters' values. `label` is IQ-TREE's name for it.

    `classes` numbers the exchanges AC, AG, AT, CG, CT and GT: equal digits share one rate.
    A model that serves the likelihood can be simulated too.
    """

    name: str
    label: str
    alphabet: AlphabetName | None
    classes: str = ""
    has_frequencies: bool = False
    uses: tuple[Use, ...] = ("likelihood",)
    aliases: tuple[str, ...] = ()

    @property
    def has_kappa(self) -> bool:
        return self.classes == "010010"

    @property
    def free_classes(self) -> list[str]:
        """The classes of exchanges whose rates are relative to that of GT."""
        return [digit for digit in dict.fromkeys(self.classes) if digit != self.classes[-1]]

    def exchanges_from(self, free_rates: Sequence[float]) -> list[float]:
        """All six exchanges, given the rates of the free classes."""
        rates = dict(zip(self.free_classes, free_rates))
        return [rates.get(digit, 1.0) for digit in self.classes]


_BOTH: tuple[Use, ...] = ("distance", "likelihood")
_FAMILIES = (
    Family("jc69", "JC", "dna", "000000", uses=_BOTH),
    Family("f81", "F81", "dna", "000000", True, _BOTH),
    Family("k80", "K2P", "dna", "010010", uses=_BOTH),
    Family("hky", "HKY", "dna", "010010", True, aliases=("hky85",)),
    Family("tne", "TNe", "dna", "010020"),
    Family("tn93", "TN", "dna", "010020", True, _BOTH, ("trn",)),
    Family("k81", "K3P", "dna", "012210"),
    Family("k81u", "K3Pu", "dna", "012210", True),
    Family("tpm2", "TPM2", "dna", "010212"),
    Family("tpm2u", "TPM2u", "dna", "010212", True),
    Family("tpm3", "TPM3", "dna", "012012"),
    Family("tpm3u", "TPM3u", "dna", "012012", True),
    Family("time", "TIMe", "dna", "012230"),
    Family("tim", "TIM", "dna", "012230", True),
    Family("tim2e", "TIM2e", "dna", "010232"),
    Family("tim2", "TIM2", "dna", "010232", True),
    Family("tim3e", "TIM3e", "dna", "012032"),
    Family("tim3", "TIM3", "dna", "012032", True),
    Family("tvme", "TVMe", "dna", "012314"),
    Family("tvm", "TVM", "dna", "012314", True),
    Family("sym", "SYM", "dna", "012345"),
    Family("gtr", "GTR", "dna", "012345", True),
    *(Family(label.lower(), label, "protein", uses=_BOTH) for label in ("LG", "WAG", "JTT")),
    *(
        Family(label.lower(), label, "protein", uses=_BOTH)
        for label in ("mtREV", "mtMAM", "mtART", "mtZOA", "mtMet", "mtVer", "mtInv", "cpREV")
    ),
    Family("f84", "F84", "dna", uses=("distance",)),
    Family("logdet", "LogDet", "dna", uses=("distance",)),
    Family("poisson", "Poisson", "protein", uses=("distance",)),
    Family("raw", "raw", None, uses=("distance",)),
    Family("snp", "snp", None, uses=("distance",)),
)
_BY_NAME = {n: each for each in _FAMILIES for n in (each.name, each.label.lower(), *each.aliases)}

DEFAULTS = {
    ("distance", "dna"): "jc69",
    ("distance", "protein"): "lg",
    ("likelihood", "dna"): "gtr",
    ("likelihood", "protein"): "lg",
}


def families(use: Use, alphabet: str | None = None) -> list[Family]:
    """The models for one use: of one alphabet, or of both."""
    suits = (each for each in _FAMILIES if alphabet in (None, each.alphabet or alphabet))
    return [each for each in suits if use in each.uses]


def find_family(name: str) -> Family | None:
    """By any of its names, in any letter case."""
    return _BY_NAME.get(name.lower())


def family_for(name: str | None, use: Use, alphabet: str | None = None) -> Family:
    """The model that was asked for, checked; or else the default."""
    found = find_family(name or DEFAULTS[use, alphabet or "dna"])
    if found is None or found not in families(use, alphabet):
        kind = "distance" if use == "distance" else "model"
        where = f" for {alphabet} sequences" if alphabet else ""
        names = [each.name for each in families(use, alphabet)]
        close = get_close_matches(str(name).lower(), names, 1)
        hint = f". Did you mean {close[0]!r}?" if close and not found else ""
        raise OptionError(f"there is no {name} {kind}{where}; choose from {', '.join(names)}{hint}")
    return found
