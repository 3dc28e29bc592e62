"""The bounds that a printed loss or penalty gives on its own rounding, against mpmath."""

import mpmath as mp
import numpy as np
import pytest

import convproof as cp
from convproof.engine.kernel.backprop import Constants, Outputs
from convproof.engine.printing.parts import parts_of
from convproof.formula.arrays import ARRAYS

NET, UNIT = cp.Network((1, 4), "real", output_activation="identity"), 2.0**-53


def printed(name, **parts):
    found = parts_of(NET, cp.Training(**parts))
    return found.interpreted(ARRAYS)[name], found.fixed(ARRAYS, np.float64)


def assert_bounds(cases):
    """Each is (computed, bound, exact). The bound must hold, and not be idly large."""
    shares = [float(abs(float(x) - exact) / (UNIT * bound)) for x, bound, exact in cases if bound]
    assert min(shares) >= 0
    assert 0.02 < max(shares) <= 1
    assert all(x == exact for x, bound, exact in cases if not bound)


def smoothed_root(x):
    a = mp.mpf(0.1)
    return 0.01 * mp.sqrt(
        3 * a / 8 + 3 * x**2 / (4 * a) - x**4 / (8 * a**3) if abs(x) < a else abs(x)
    )


@pytest.mark.parametrize(
    ("penalty", "exact"),
    [
        ("smoothed-l1-2", smoothed_root),
        ({"formula": "((x + 1000) - 1000)*(x - 3)"}, lambda x: x * (x - 3)),
        ({"formula": "sqrt(x*x)/3 - x*(1 - x)/7"}, lambda x: abs(x) / 3 - x * (1 - x) / 7),
        ({"formula": "-(x - 1)*(x + 2)*exp(-x)"}, lambda x: -(x - 1) * (x + 2) * mp.exp(-x)),
    ],
)
@mp.workprec(200)
def test_of_a_penalty(penalty, exact):
    rng, (term, fixed) = np.random.default_rng(0), printed("term", penalty=penalty)
    points = [np.float64(0), *(rng.normal(size=500) * 10 ** rng.uniform(-3, 1, 500))]
    with np.errstate(all="ignore"):
        assert_bounds([(*term(x, Constants(fixed, 0.0))[::2], exact(mp.mpf(x))) for x in points])


@mp.workprec(200)
def test_of_cross_entropy():
    rng, (loss, fixed), cases = np.random.default_rng(0), printed("loss", loss="cross-entropy"), []
    for _ in range(500):
        targets, sums = rng.dirichlet([0.1] * 4), rng.normal(size=4) * 10 ** rng.uniform(-2, 2.5)
        value, _, bound = loss(Outputs([*targets, *sums], [0.0] * 4, 4, 4, 1.0, fixed, 0.0))
        cases.append((value, bound, mp.log(sum(map(mp.exp, sums))) - mp.fdot(targets, sums)))
    assert_bounds(cases)
