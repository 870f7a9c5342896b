"""Phylogenies through geometry. Each stage of the command line is a function here."""

from typing import TYPE_CHECKING

__version__ = "0.2.0"

if not TYPE_CHECKING:
    # Importing on first use keeps numpy and numba out of `phylomds --help`.

    def __getattr__(name: str) -> object:
        if name.startswith("_") and name != "__all__":
            raise AttributeError(name)
        from importlib import import_module

        return getattr(import_module("phylomds.api"), name)

    def __dir__() -> list[str]:
        return __getattr__("__all__")

else:
    from phylomds.api import *  # noqa: F403
