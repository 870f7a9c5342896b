"""Classical multidimensional scaling (Torgerson 1952)."""

from dataclasses import dataclass

import numpy as np

from phylomds.checks import require_type
from phylomds.data.arrays import Floats
from phylomds.data.coordinates import Coordinates
from phylomds.data.matrix import DistanceMatrix
from phylomds.data.names import name_order
from phylomds.errors import OptionError
from phylomds.options.stages import Dims, Transform
from phylomds.runtime.messages import counted, log
from phylomds.runtime.resources import require_memory
from phylomds.runtime.threads import bounded_blas
lazy from phylomds.mds.partial import leading_eigenpairs

# `auto` stops at this share of the positive eigenvalues.
_GOOD_FIT = 0.99
# Eigenvalues below this share of the largest are rounding error.
_ZERO = 8 * np.finfo(float).eps
_PARTIAL_FROM = 600


@dataclass(frozen=True, eq=False)
class Embedding:
    """Coordinates, and how well they fit. After a partial solve the shares are estimates.

    Attributes:
        coordinates: Of the taxa.
        eigenvalues: From the largest; after a partial solve, only the leading ones.
        explained: The axes' share of the positive eigenvalues.
        negative_mass: The negative eigenvalues' share of all, by size.
    """

    coordinates: Coordinates
    eigenvalues: Floats
    explained: float
    negative_mass: float


def classical_mds(
    matrix: DistanceMatrix,
    transform: Transform = "sqrt",
    dims: Dims = "all",
    *,
    all_eigenvalues: bool = False,
) -> Embedding:
    """Classical scaling. Each axis is signed so that its largest coordinate is positive.

    Args:
        matrix: The distances.
        transform: "sqrt" suits trees; "none" gives the usual principal coordinates.
        dims: A number of axes, "all", or "auto" for the fewest that fit well.
        all_eigenvalues: Whether to find them all even if few axes are kept.

    Example:
        >>> matrix = phylomds.read_matrix("examples/mammals.phy")
        >>> classical_mds(matrix, dims=2).coordinates.points.shape
        (11, 2)
    """
    require_type("matrix", matrix, DistanceMatrix)
    if transform not in ("sqrt", "none"):
        raise OptionError(f"there is no transform {transform!r}")
    if dims not in ("auto", "all") and (isinstance(dims, str) or dims < 1):
        raise OptionError("dims must be auto, all or a positive number")
    size, order = len(matrix), name_order(matrix.names)
    few = not isinstance(dims, str) and size >= max(_PARTIAL_FROM, 20 * dims)
    partial = few and not all_eigenvalues and bool(matrix.values.any())
    require_memory(
        (8.0 if partial else 40.0) * size**2,
        f"scaling {size:,} taxa",
        "ask for a few axes with `dims` (`phylomds run` needs no scaling at all)",
    )
    gram = _centred_gram(matrix.among(order), transform)
    if partial:
        values, vectors, total_size = leading_eigenpairs(gram, int(dims))
    else:
        with bounded_blas():
            values, vectors = np.linalg.eigh(gram)
        values, vectors, total_size = values[::-1], vectors[:, ::-1], abs(values).sum()
    values[abs(values) <= _ZERO * abs(values).max()] = 0
    positive_size = (total_size + gram.trace()) / 2

    kept = _positive_axes(values, dims)
    negative = np.flatnonzero((values < 0) & (dims == "all" and transform == "sqrt"))[::-1]
    axes = np.concatenate([np.arange(kept), negative])
    points = _with_stable_signs(vectors[:, axes]) * np.sqrt(abs(values[axes]))
    embedding = Embedding(
        Coordinates(matrix.names, points[np.argsort(order)], transform, len(negative)),
        values,
        min(1.0, values[:kept].sum() / positive_size) if total_size else 1.0,
        max(0.0, 1 - positive_size / total_size) if total_size else 0.0,
    )
    _describe(embedding, dims, "about " if partial else "")
    return embedding


def _centred_gram(square: Floats, transform: Transform) -> Floats:
    """G = -J S J / 2 in place, where S holds the squares of the transformed distances."""
    if transform == "none":
        square *= square
    means = square.mean(axis=1)
    square -= means
    square -= (means - means.mean())[:, None]
    square /= -2
    return square


def _positive_axes(values: Floats, dims: Dims) -> int:
    positive = values[values > 0]
    count = len(positive)
    if dims == "auto" and count:
        # An axis no larger than the most negative one cannot be told from noise.
        above_noise = int((positive > -values[-1]).sum())
        count = min(above_noise, 1 + int((positive.cumsum() < _GOOD_FIT * positive.sum()).sum()))
    elif not isinstance(dims, str):
        if count < dims:
            log.warning(f"the distances span only {counted(count, 'axis', 'axes')}, not {dims}")
        count = min(count, dims)
    return max(1, count)


def _with_stable_signs(vectors: Floats) -> Floats:
    sizes = abs(vectors)
    first_largest = np.argmax(sizes >= (1 - 1e-6) * sizes.max(axis=0), axis=0)
    return vectors * np.sign(vectors[first_largest, np.arange(vectors.shape[1])])


def _describe(embedding: Embedding, dims: Dims, about: str) -> None:
    coordinates = embedding.coordinates
    log.info(
        ("chose " if dims == "auto" else "kept ")
        + counted(coordinates.positive_axes, "axis", "axes")
        + (f" and {coordinates.negative_axes:,} negative" if coordinates.negative_axes else "")
        + f"; share explained {about}{embedding.explained:.1%}"
        + f", negative mass {about}{embedding.negative_mass:.1%}"
    )
