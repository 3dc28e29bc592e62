import numpy as np
import pytest
import sympy as sp

from convproof.theory.gradient import derive, error_and_gradient, f, mu_I, mu_R
from tests.naive import Naive
from tests.theory.problems import draw, random_problem


def test_the_derived_gradient_is_the_printed_one():
    sample = derive(2, 2)
    x, y = (sp.Matrix(part) for part in zip(*sample.inputs, strict=True))
    real, imaginary = (sp.Matrix(3, 2, part) for part in zip(*sample.weights, strict=True))
    U_R, U_I = real[:2, :] * x - imaginary[:2, :] * y, imaginary[:2, :] * x + real[:2, :] * y
    H_R, H_I, v_R, v_I = U_R.applyfunc(f), U_I.applyfunc(f), real[2, :], imaginary[2, :]
    dR = mu_R(v_R.dot(H_R) - v_I.dot(H_I)).fdiff()
    dI = mu_I(v_I.dot(H_R) + v_R.dot(H_I)).fdiff()
    by_real, by_imaginary = [], []
    for m in range(2):
        a, b, p, q = v_R[m], v_I[m], f(U_R[m]).fdiff(), f(U_I[m]).fdiff()
        by_real += list(dR * (a * p * x - b * q * y) + dI * (b * p * x + a * q * y))  # (2.12)
        by_imaginary += list(dR * (-a * p * y - b * q * x) + dI * (-b * p * y + a * q * x))
    by_real += list(dR * H_R + dI * H_I)  # (2.10)
    by_imaginary += list(-dR * H_I + dI * H_R)  # (2.11)
    difference = sp.Matrix(sample.gradient) - sp.Matrix([by_real, by_imaginary]).T
    names = {slope: sp.Dummy() for slope in difference.atoms(sp.Subs)}
    assert difference.xreplace(names).expand().is_zero_matrix


@pytest.mark.parametrize("kind", ["real", "split-complex"])
@pytest.mark.parametrize("bias", [False, True])
def test_it_agrees_with_backpropagation(kind, bias):
    rng = np.random.default_rng(1 + bias)
    problem = random_problem(rng, kind=kind, bias=bias)
    weights = draw(rng, problem.network, problem.network.size)
    error, gradient = error_and_gradient(problem.network, problem.data, weights)
    expected = Naive.of(problem.network, problem.data).error_and_gradient(weights)
    assert error == pytest.approx(expected[0], rel=1e-12)
    np.testing.assert_allclose(gradient, expected[1], rtol=1e-10, atol=1e-14)
