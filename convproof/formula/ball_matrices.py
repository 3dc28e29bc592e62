"""Bounds on matrices in float64, under the rules of `ball_arrays`. LAPACK only proposes."""

import math
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from convproof.base.checks import Floats
from convproof.formula.ball_arrays import BallArray, U, norm_above, raised

_libraries = cache(ThreadpoolController)


def one_blas_thread() -> Any:
    """A context in which the order of BLAS's sums does not depend on the number of cores."""
    return _libraries().limit(limits=1, user_api="blas")


def spectral_norm_above(matrix: BallArray) -> float:
    """By the Schatten 16-norm."""
    rows, columns = matrix.mid.shape
    power = matrix @ matrix.transposed if rows < columns else matrix.transposed @ matrix
    for _ in range(2):
        power = power @ power
    return float(raised(np.sqrt(np.sqrt(np.sqrt(power.norm_above())))))


def top_eigenvalue_above(matrix: Floats, guess: float) -> float:
    """For a symmetric matrix A. Just over `guess`, or infinite if that is not above the truth.

    For any C, the matrix guess·I - A is CCᵀ plus a rest, and CCᵀ has no negative eigenvalue.
    """
    shifted = -matrix
    shifted[np.diag_indices_from(shifted)] += guess
    try:
        factor = np.asarray(np.linalg.cholesky(shifted), np.float64)
    except np.linalg.LinAlgError:
        return math.inf
    size = norm_above(factor)
    rounding = U * (len(matrix) * size * size + norm_above(shifted.diagonal()))
    top = guess + float(raised(norm_above(shifted - factor @ factor.T) + rounding))
    return math.nextafter(top, math.inf) if math.isfinite(top) else math.inf


def outer_sum(a: BallArray, b: BallArray, c: BallArray, later: int) -> tuple[Floats, float]:
    """Σ a⊗b⊗c over the last axis, and a bound on the Frobenius norm of its error.

    `b` and `c` are matrices. The bound allows for `later` more roundings of each entry.
    """
    terms = a.mid.shape[-1]
    pairs = (b.mid[:, np.newaxis] * c.mid).reshape(-1, terms)
    total = a.mid.reshape(-1, terms) @ pairs.T
    size, share = 1.0, (terms + 1 + later) * U
    for factor in (a, b, c):
        mid, rad = (norm_above(x.reshape(-1, terms), 0) for x in (factor.mid, factor.rad))
        size, share = size * (mid + rad), share + rad / (mid + rad)
    error = float(raised(np.vdot(size, share)))
    return total.reshape(*a.mid.shape[:-1], len(b.mid), len(c.mid)), error
