"""Classical scaling from the distances to a few landmarks (de Silva and Tenenbaum 2004)."""

from dataclasses import replace

import numpy as np

from phylomds.data.arrays import Floats, Ints
from phylomds.data.coordinates import Coordinates
from phylomds.data.matrix import DistanceMatrix
from phylomds.data.names import name_order
from phylomds.distances.source import DistanceSource
from phylomds.errors import OptionError
from phylomds.mds.classical import Embedding, classical_mds
from phylomds.options.stages import Dims, Transform
from phylomds.runtime.messages import log, tracked
from phylomds.runtime.threads import blocks, parallel_map

LANDMARKS = 2000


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


def landmark_mds(
    ruler: DistanceSource,
    transform: Transform = "sqrt",
    dims: Dims = 2,
    landmarks: int = LANDMARKS,
    seed: int = 1,
) -> Embedding:
    """Classical scaling of very many taxa, by their distances to a few landmarks.

    Args:
        ruler: What `ruler_for` gives.
        transform: As for `classical_mds`.
        dims: A number of axes, or "auto".
        landmarks: How many random taxa. The eigenvalues and shares are theirs.
        seed: For the random choices.
    """
    if dims == "all":
        raise OptionError("scaling through landmarks needs `dims` to be a number, or auto")
    chosen = choose_landmarks(name_order(ruler.names), landmarks, seed)
    matrix = DistanceMatrix(
        tuple(ruler.names[taxon] for taxon in chosen.tolist()), ruler.among(chosen)
    )
    embedding, power = classical_mds(matrix, transform, dims), 1 if transform == "sqrt" else 2
    among, taxa = matrix.values**power, np.arange(len(ruler.names))

    def place(part: slice) -> Floats:
        distances = ruler.between(taxa[part], chosen)
        # An unknown distance is taken from the nearest landmark.
        rows = np.flatnonzero(np.isnan(distances).any(axis=1))
        proxies = matrix.values[np.nan_to_num(distances[rows], nan=np.inf).argmin(axis=1)]
        distances[rows] = np.where(np.isnan(distances[rows]), proxies, distances[rows])
        return triangulate(distances**power, among, embedding.coordinates.points)

    parts = blocks(len(taxa), 2000)
    points = np.vstack(list(tracked("scaling", len(parts), parallel_map(place, parts))))
    log.info(f"placed {len(taxa):,} taxa by their distances to {len(chosen):,} landmarks")
    return replace(
        embedding, coordinates=Coordinates(ruler.names, points - points.mean(axis=0), transform)
    )
