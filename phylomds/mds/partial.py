"""A few eigenpairs of a large Gram matrix, in quadratic time."""

import numpy as np
from scipy.sparse.linalg import eigsh

from phylomds.data.arrays import Floats
from phylomds.runtime.threads import bounded_blas

_PROBES = 8
_STEPS = 40


def leading_eigenpairs(gram: Floats, count: int) -> tuple[Floats, Floats, float]:
    """The largest eigenvalues, their vectors, and an estimate of the sum of all |eigenvalues|."""
    rng = np.random.default_rng(0)
    with bounded_blas():
        values, vectors = eigsh(gram, count, which="LA", v0=rng.standard_normal(len(gram)))
        negative = _negative_size(gram, rng)
    return values[::-1], vectors[:, ::-1], gram.trace() + 2 * negative


def _negative_size(gram: Floats, rng: np.random.Generator) -> float:
    """Minus the sum of the negative eigenvalues, by stochastic Lanczos quadrature."""
    basis = np.zeros((_PROBES, _STEPS + 1, len(gram)))
    basis[:, 0] = rng.choice([-1.0, 1.0], (_PROBES, len(gram))) / np.sqrt(len(gram))
    tridiagonal = np.zeros((_PROBES, _STEPS + 1, _STEPS))
    tiny = 1e-12 * gram.trace()
    for step in range(_STEPS):
        image, so_far = basis[:, step] @ gram, basis[:, : step + 1]
        tridiagonal[:, step, step] = np.vecdot(image, basis[:, step])
        for _ in range(2):
            image -= (np.vecdot(so_far, image[:, None])[:, None] @ so_far)[:, 0]
        norms = tridiagonal[:, step + 1, step] = np.linalg.norm(image, axis=1)
        basis[:, step + 1] = image / np.where(norms > tiny, norms, np.inf)[:, None]
    nodes, vectors = np.linalg.eigh(tridiagonal[:, :_STEPS])
    return float(len(gram) * (vectors[:, 0] ** 2 * np.maximum(-nodes, 0)).sum() / _PROBES)
