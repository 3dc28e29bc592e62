import math

import mpmath
import numpy as np
import pytest
from numba import njit

from convproof.engine.simd.buffers import aligned_zeros, rows_from
from convproof.engine.simd.elementary import logistic
from convproof.engine.simd.vectors import WIDTH

EXACT = {
    "tanh": mpmath.tanh,
    "exp": mpmath.exp,
    "logistic": lambda x: 1 / (1 + mpmath.exp(-x)),
    "sin": mpmath.sin,
    "cos": mpmath.cos,
    "atan": mpmath.atan,
    "log": mpmath.log,
    "erf": mpmath.erf,
}
# Where a reduction changes its branch, or the function has a zero.
SEAMS = {
    "sin": np.append(np.arange(1, 60), [63_660, 63_661, 63_662]) * math.pi / 2,
    "atan": [math.sqrt(2) - 1, 1, math.sqrt(2) + 1],
    "log": np.sqrt(2.0) ** np.arange(-6, 7),
    "erf": [1, 6],
}
SEAMS["cos"] = SEAMS["sin"]


@njit(error_model="numpy")
def _apply(memory, rows):
    values = rows_from(memory, 0, 9 * rows)
    for i in range(rows):
        x = values[i]
        values[rows + i], values[2 * rows + i] = math.tanh(x), math.exp(x)
        values[3 * rows + i], values[4 * rows + i] = logistic(x), math.sin(x)
        values[5 * rows + i], values[6 * rows + i] = math.cos(x), math.atan(x)
        values[7 * rows + i], values[8 * rows + i] = math.log(x), math.erf(x)


def on_lanes(x):
    rows = -(-len(x) // WIDTH)
    memory = aligned_zeros(9 * rows)
    memory.reshape(9, -1)[0, : len(x)] = x
    _apply(memory, rows)
    return dict(zip(EXACT, memory.reshape(9, -1)[1:, : len(x)], strict=True))


def worst_errors(name, count):
    """In ulp, and relative in units of 2**-53."""
    rng = np.random.default_rng(0)
    seams = np.array(SEAMS.get(name, np.arange(1, 40) * math.log(2) / 4), float)
    near = seams * (1 + rng.uniform(-1, 1, (40, 1)) * np.logspace(-17, -2, 40)[:, np.newaxis])
    sizes = [rng.uniform(0, top, count) for top in (0.6, 0.6, 0.6, 3, 22, 700)]
    spread = 10 ** rng.uniform(-300, 300 if name in SEAMS else 0, count // 2)
    far = rng.uniform(0, 2e5, count // 2 if name in SEAMS else 0)
    x = np.concatenate([*sizes, spread, far, near.ravel()])
    x *= 1 if name == "log" else rng.choice([-1, 1], len(x))
    with mpmath.workprec(100):
        exact = [EXACT[name](mpmath.mpf(value)) for value in x]
        misses = np.array([abs(a - b) for a, b in zip(on_lanes(x)[name], exact, strict=True)])
        sizes = np.abs(np.array(exact, float))
        return max(misses / np.spacing(sizes)), max(misses / np.maximum(sizes, 1e-305)) * 2**53


@pytest.mark.parametrize("name", EXACT)
def test_as_accurate_as_the_proofs_assume(name):
    in_ulp, relative = worst_errors(name, 1500)
    assert in_ulp <= 4
    assert relative <= 8


@njit(error_model="numpy")
def _raise(memory, rows):
    values = rows_from(memory, 0, 2 * rows)
    for i in range(rows):
        values[i] = values[i] ** values[rows + i]


def powers(x, c):
    memory = aligned_zeros(2 * len(x) // WIDTH)
    memory.reshape(2, -1)[:] = x, c
    _raise(memory, len(x) // WIDTH)
    return memory.reshape(2, -1)[0]


def test_a_power_is_as_accurate():
    rng = np.random.default_rng(3)
    x = 10 ** (rng.uniform(-1, 1, 8000) * rng.choice([0.2, 2, 90], 8000))
    c = rng.uniform(-1, 1, 8000) * rng.choice([1, 3.3], 8000)
    with mpmath.workprec(100):
        misses = [
            abs(y / mpmath.mpf(a) ** b - 1) for a, b, y in zip(x, c, powers(x, c), strict=True)
        ]
    assert max(misses) <= 8 * 2.0**-53


def test_rare_powers_are_the_c_librarys():
    rare = [0.0, -2.0, np.inf, np.nan, 1e-200, 1e200, 1.0, 7.0]
    x, c = (grid.ravel() for grid in np.meshgrid(rare, [0.0, 0.3, -1.5, 3.0, 400.5, np.nan]))
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(powers(x, c), x**c, rtol=1e-15)


def test_limits_and_nan():
    x = np.array([-np.inf, -1e308, -746, 0, 710, 1e308, np.inf, np.nan])
    got = on_lanes(x)
    np.testing.assert_array_equal(got["tanh"], [-1, -1, -1, 0, 1, 1, 1, np.nan])
    np.testing.assert_array_equal(got["erf"], [-1, -1, -1, 0, 1, 1, 1, np.nan])
    np.testing.assert_array_equal(got["exp"], [0, 0, 0, 1, np.inf, np.inf, np.inf, np.nan])
    np.testing.assert_allclose(got["logistic"], [0, 0, 0, 0.5, 1, 1, 1, np.nan], 0, 1e-307)
    with np.errstate(all="ignore"):
        for name in ("sin", "cos", "atan", "log"):
            np.testing.assert_allclose(
                got[name], getattr(np, name.replace("atan", "arctan"))(x), rtol=1e-15
            )


def test_a_rare_argument_does_not_change_its_neighbours():
    x = np.random.default_rng(2).uniform(0.1, 9, WIDTH)
    alone, beside = on_lanes(x), on_lanes([*x[:-1], 1e305])
    for name in EXACT:
        np.testing.assert_array_equal(alone[name][:-1], beside[name][:-1])


def test_exp_reaches_both_ends_of_the_range():
    x = [709.78, -708.5, -740.0]
    np.testing.assert_allclose(on_lanes(x)["exp"], np.exp(x), rtol=1e-15, atol=5e-324)


@pytest.mark.parametrize("name", ["tanh", "sin", "atan", "erf"])
def test_odd_functions_are_exactly_odd(name):
    x = np.random.default_rng(1).uniform(0, 5, 500)
    np.testing.assert_array_equal(on_lanes(x)[name], -on_lanes(-x)[name])
