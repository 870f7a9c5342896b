"""The choices of a species-tree search."""

from typing import Literal

EdgeWeights = Literal["auto", "support", "length", "none"]
