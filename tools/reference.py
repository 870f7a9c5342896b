"""Write docs/reference.md from the docstrings: python -m tools.reference docs/reference.md"""

import inspect
import re
import sys
from pathlib import Path

import phylomds

_SECTION = re.compile(r"^(Args|Attributes|Returns|Example):\n((?:    .*\n?)+)", re.M)
_ENTRY = re.compile(r"^(\w+): (.*(?:\n    .*)*)", re.M)


def _section(match):
    title, body = match[1], inspect.cleandoc("\n" + match[2])
    if title == "Example":
        return f"```pycon\n{body}\n```\n"
    if title == "Returns":
        return f"Returns: {body}\n"
    return "".join(f"- `{name}`: {' '.join(text.split())}\n" for name, text in _ENTRY.findall(body))


def _call(value):
    if isinstance(value, type) and (issubclass(value, Exception) or "Args:" not in value.__doc__):
        return ""
    parts = []
    for each in inspect.signature(value).parameters.values():
        if each.kind is each.KEYWORD_ONLY and "*" not in parts:
            parts.append("*")
        default = "" if each.default is each.empty else f"={each.default!r}"
        parts.append(each.name + default.replace("<factory>", "..."))
    return f"`{value.__name__}({', '.join(parts)})`\n\n"


def reference():
    pages = ["# Python reference\n\nMade from the docstrings. [Python](python.md) is the guide.\n"]
    for name in sorted(phylomds.__all__, key=str.lower):
        value = getattr(phylomds, name)
        text = _SECTION.sub(_section, inspect.getdoc(value) + "\n")
        pages.append(f"## {name}\n\n{_call(value)}{text}")
    return "\n".join(pages)


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(reference())
