import mpmath
import numpy as np
import pytest
from hypothesis import assume, given, reject
from hypothesis import strategies as st
from mpmath import atan, cos, erf, exp, log, sin, sqrt, tanh

import convproof as cp
from convproof.engine.printer import as_numpy

# Each formula beside the same function in mpmath, whose exponents do not overflow.
FORMULAS = {
    "logistic": lambda t: 1 / (1 + exp(-t)),
    "3/(2+exp(1-4*t)) - 1": lambda t: 3 / (2 + exp(1 - 4 * t)) - 1,
    "exp(t)/(1+exp(t))": lambda t: exp(t) / (1 + exp(t)),
    "(exp(t)-exp(-t))/(exp(t)+exp(-t))": tanh,
    "log(1+exp(t))": lambda t: log(1 + exp(t)),
    "log(1+exp(t-900))": lambda t: log(1 + exp(t - 900)),
    "t/(1+exp(-t))": lambda t: t / (1 + exp(-t)),
    "t*tanh(log(1+exp(t)))": lambda t: t * tanh(log(1 + exp(t))),
    "exp(t)/sqrt(1+exp(2*t))": lambda t: exp(t) / sqrt(1 + exp(2 * t)),
    "atan(exp(t))": lambda t: atan(exp(t)),
    "1/(1+2**-t)": lambda t: 1 / (1 + 2**-t),
    "t*exp(-t^2)": lambda t: t * exp(-t * t),
    "t/sqrt(1+t**2)": lambda t: t / sqrt(1 + t * t),
    "t/(1+sqrt(t**2))": lambda t: t / (1 + abs(t)),
    "(1+t**2)**(-1/3)": lambda t: (1 + t * t) ** (mpmath.mpf(-1) / 3),
    "-erf(t/3)/(2*pi)": lambda t: -erf(t / 3) / (2 * mpmath.pi),
    "sin(t)-cos(2*t)**2": lambda t: sin(t) - cos(2 * t) ** 2,
}
POINTS = [s * x for x in (0.01, 0.7, 3.0, 40.0, 400.0, 710.0, 1000.0, 1e5) for s in (-1, 1)]


@pytest.mark.parametrize("text", FORMULAS)
def test_value_and_slope_are_right_far_out(text):
    with np.errstate(all="ignore"):
        values, slopes = as_numpy(cp.Activation.of(text))(np.array(POINTS))
    with mpmath.workprec(120):
        want = [float(FORMULAS[text](mpmath.mpf(t))) for t in POINTS]
        want_slopes = [float(mpmath.diff(FORMULAS[text], mpmath.mpf(t))) for t in POINTS]
    np.testing.assert_allclose(values, want, rtol=1e-13, atol=1e-14)
    np.testing.assert_allclose(slopes, want_slopes, rtol=1e-10, atol=1e-14)


@pytest.mark.parametrize(
    ("text", "low", "high"),
    [
        ("exp(-exp(-t))", 0, 1),
        ("tanh(exp(t))", 0, 1),
        ("t/sqrt(1+t**2)", -1, 1),
        ("t**2/(1+t**2)", 1, 1),
        ("t*exp(-t**2)", 0, 0),
        ("(exp(t)-exp(-t))/(exp(t)+exp(-t))", -1, 1),
    ],
)
def test_a_bounded_formula_keeps_its_limits(text, low, high):
    with np.errstate(all="ignore"):
        values, slopes = as_numpy(cp.Activation.of(text))(np.array([-1e300, -1e20, 1e20, 1e300]))
    np.testing.assert_allclose(values, [low, low, high, high], atol=1e-15)
    np.testing.assert_allclose(slopes, 0, atol=1e-15)


def test_every_function_compiles_and_matches_far_out():
    text = "log(1+exp(t))/9 + atan(t) - erf(t)*cos(t) + sin(t)/(1+sqrt(t**2)) + (1+t**2)**(-1/3)"
    net = cp.Network((1, 1), kind="real", output_activation=text)
    t = np.array([-1000.0, -710, -2, 0.3, 5, 710, 1000])
    runs = cp.train(net, cp.Dataset([1.0], [0.0]), eta=1e-3, weights=t[:, None], steps=1)

    def error(t):
        value = log(1 + exp(t)) / 9 + atan(t) - erf(t) * cos(t) + sin(t) / (1 + abs(t))
        return (value + (1 + t * t) ** (mpmath.mpf(-1) / 3)) ** 2 / 2

    np.testing.assert_allclose(runs.table["error_start"], [float(error(x)) for x in t], rtol=1e-12)
    moved = [x - 1e-3 * float(mpmath.diff(error, mpmath.mpf(x))) for x in t]
    np.testing.assert_allclose(runs.weights[:, 0], moved, rtol=1e-12)


def _formulas(inner):
    calls = st.sampled_from(
        [
            "tanh({})",
            "atan({})",
            "erf({})",
            "exp({})",
            "log(1+({})**2)",
            "sqrt(1+({})**2)",
            "1/(1+exp({}))",
            "(2+({})**2)**-1.5",
            "-({})",
        ]
    )
    joins = st.sampled_from(["({})+({})", "({})-({})", "({})*({})", "({})/(2+exp({}))"])
    return st.builds(str.format, calls, inner) | st.builds(str.format, joins, inner, inner)


@given(st.recursive(st.sampled_from(["t", "t/3", "0.7-t"]), _formulas, max_leaves=4))
def test_random_formulas_print_as_they_read(text):
    names = {"tanh": tanh, "atan": atan, "erf": erf, "exp": exp, "log": log, "sqrt": sqrt}
    function, points = eval(f"lambda t: {text}", names), [-0.4, 0.1, 0.3]
    try:
        activation = cp.Activation.of(text)
    except cp.InputError:
        reject()  # it cancelled to a constant
    with np.errstate(all="ignore"):
        values, slopes = as_numpy(activation)(np.array(points))
    assume(np.abs(values).max() < 1e6)
    np.testing.assert_allclose(
        values, [float(function(mpmath.mpf(t))) for t in points], rtol=1e-9, atol=1e-12
    )
    np.testing.assert_allclose(
        slopes, [float(mpmath.diff(function, t)) for t in points], rtol=1e-8, atol=1e-10
    )
