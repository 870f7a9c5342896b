"""Classical scaling from the distances to a few landmarks (de Silva and Tenenbaum 2004)."""

import numpy as np

from phylomds.data.arrays import Floats, Ints


def choose_landmarks(order: Ints, count: int, seed: int) -> Ints:
    """A random choice from `order`, in that order."""
    return order[np.sort(np.random.default_rng(seed).permutation(len(order))[:count])]


def triangulate(squares: Floats, among: Floats, landmarks: Floats) -> Floats:
    """(taxa, axes) from their (taxa, landmarks) squared distances.

    `landmarks` is the classical scaling of `among`, the landmarks' own squared distances.
    """
    eigenvalues = (landmarks**2).sum(axis=0)
    weights = landmarks / np.where(eigenvalues > 0, eigenvalues, np.inf)
    return (among.mean(axis=0) @ weights - squares @ weights) / 2
