"""What a reader would otherwise tell from the file itself."""

from dataclasses import dataclass, fields
from typing import Literal

from phylomds.checks import require_choices
from phylomds.errors import OptionError
from phylomds.models.registry import AlphabetName

Kind = Literal["frequencies", "traits"]
TableKind = Literal["frequencies", "traits", "profiles"]
Naming = Literal["word", "header"]
Dots = Literal["gaps", "matches"]
Values = Literal["distances", "similarities"]

OF_SEQUENCES = ("alphabet", "names", "dots")
OF_MATRICES = ("column", "values")


@dataclass(frozen=True)
class Reading:
    """What is None is recognised from the content."""

    alphabet: AlphabetName | None = None
    names: Naming | None = None
    dots: Dots | None = None
    column: str | None = None
    values: Values | None = None
    kind: TableKind | None = None

    def __post_init__(self) -> None:
        require_choices(self)

    def allow_only(self, options: tuple[str, ...], content: str) -> None:
        """Refuse the options that would do nothing to this content."""
        for field in fields(self):
            if getattr(self, field.name) and field.name not in options:
                raise OptionError(f"`{field.name}` does not apply to {content}")
