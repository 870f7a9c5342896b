"""Checks that the options' classes share."""

import math
from dataclasses import fields
from numbers import Integral, Real
from typing import Any, Literal, get_args, get_origin

from phylomds.errors import OptionError


def choices_of(annotation: Any) -> tuple[str, ...]:
    """The words that a Literal allows, also inside a union."""
    if get_origin(annotation) is Literal:
        return get_args(annotation)
    return tuple(word for part in get_args(annotation) for word in choices_of(part))


def require_choice(name: str, value: object, annotation: Any) -> None:
    """Refuse a value that is none of an annotation's words, nor of another type that it allows."""
    words, others = choices_of(annotation), get_args(annotation)
    if value is None:
        is_allowed = type(None) in others
    else:
        is_allowed = value in words or (
            isinstance(value, Real) and {int, float} & {*others} != set()
        )
    if not is_allowed:
        raise OptionError(f"`{name}` cannot be {value!r}; choose from {', '.join(words)}")


def require_choices(options: Any) -> None:
    """`require_choice` for each field of a dataclass that has words."""
    for field in fields(options):
        if choices_of(field.type):
            require_choice(field.name, getattr(options, field.name), field.type)


def require_positive(name: str, value: Any) -> None:
    """None stands for a default."""
    if value is not None and not (isinstance(value, Real) and 0 < float(value) < math.inf):
        raise OptionError(f"`{name}` must be a positive number, not {value!r}")


def require_count(name: str, value: Any, least: int = 0) -> None:
    """None stands for a default."""
    if value is not None and not (isinstance(value, Integral) and int(value) >= least):
        raise OptionError(f"`{name}` must be a whole number of {least} or more, not {value!r}")


def require_type(name: str, value: object, *kinds: type, remedy: str = "") -> None:
    """Refuse an argument of another type, such as a file's name in place of its contents."""
    if not isinstance(value, kinds):
        wanted = " or ".join(kind.__name__ for kind in kinds)
        raise TypeError(f"{name} must be {wanted}, not {type(value).__name__}{remedy}")
