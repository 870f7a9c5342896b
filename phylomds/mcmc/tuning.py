"""How samplers tune themselves during the burn-in."""

import math

from phylomds.runtime.jit import inlined


@inlined
def gain(iteration: int) -> float:
    """The size of an adjustment. It fades, so that what is tuned settles (Robbins and Monro)."""
    return (iteration + 2.0) ** -0.6


@inlined
def acceptance(log_ratio: float) -> float:
    """The chance of a Metropolis move; 0 if its ratio is NaN."""
    return 1.0 if log_ratio >= 0 else math.exp(log_ratio) if log_ratio < 0 else 0.0
