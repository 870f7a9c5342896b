"""The library names options as Python spells them, in backticks. Commands show their flags."""

import re

_OPTION = re.compile(r'`([a-z_]+)(?:="?([\w.,-]+)"?)?`')
# Where the flag is not the option's own name.
_FLAGS = {
    "kind": "--data",
    "refinement": "--refine",
    "strengths": "--strength",
    "align=True": "--align",
    "exact=False": "--heuristic",
    "rooted=False": "--unrooted",
    "effort=lengths": "--keep-topology",
    "effort=score": "--score-only",
    "effort=thorough": "--thorough",
}


def with_flags(message: str) -> str:
    """`method="large"` becomes --method large, and `scale=False` --no-scale."""

    def flag(option: re.Match[str]) -> str:
        name, value = option.groups()
        if special := _FLAGS.get(f"{name}={value}"):
            return special
        dashed = _FLAGS.get(name, "--" + name.replace("_", "-"))
        if value == "False":
            return f"--no-{dashed[2:]}"
        return dashed if value in (None, "True") else f"{dashed} {value}"

    return _OPTION.sub(flag, message)
