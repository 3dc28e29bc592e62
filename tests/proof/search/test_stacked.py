"""Trials on many shared samples, against the naive trainer and against the unit-by-unit way."""

import numpy as np
import pytest

import convproof as cp
from convproof.engine import stacked
from convproof.proof.search.scores import TrialRuns, _twin
from convproof.theory.problem import Problem
from tests.naive import Naive


def trials(network, training, samples=37, count=3):
    rng, (inputs, *_, outputs) = np.random.default_rng(0), network.layers
    x, y = (
        network.from_components(rng.random((samples, columns * network.parts)))
        for columns in (inputs, outputs)
    )
    problem, starts = Problem(network, cp.Dataset(x, y)), network.initial_weights(range(count))
    return TrialRuns.of(problem, training, starts, np.full(count, 0.01), 1), problem.data, starts


@pytest.mark.parametrize("layers", [(3, 2), (1, 1, 1), (2, 5, 1), (3, 4, 1, 3, 2)])
@pytest.mark.parametrize("kind", ["real", "split-complex"])
@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize("output", ["identity", "logistic"])
def test_error_and_gradient_are_those_of_the_naive_trainer(layers, kind, bias, output):
    network = cp.Network(layers, kind, "tanh", output, bias)
    runs, data, starts = trials(network, cp.Training(penalty=0.3))
    assert len(runs.start.shares[0]) == 1  # it was stacked
    for trial, start in enumerate(starts):
        error, gradient = Naive.of(network, data, 0.3).error_and_gradient(start)
        assert runs.start.error[trial] == pytest.approx(error, rel=1e-13)
        found = network.from_components(np.array(runs.start.gradient)[:, trial])
        np.testing.assert_allclose(found, gradient, rtol=1e-12, atol=1e-13)


@pytest.mark.parametrize(
    ("kind", "loss"), [("split-complex", "squared"), ("real", "cross-entropy"), ("real", "huber")]
)
def test_every_quantity_is_that_of_the_way_unit_by_unit(kind, loss, monkeypatch):
    network, training = (
        cp.Network((2, 3, 4, 1), kind, "tanh", "identity", True),
        cp.Training(loss=loss),
    )
    runs = trials(network, training)[0]
    without_slopes = runs.facts.interpreter.at(runs.start.weights, slopes=False)
    monkeypatch.setattr(stacked, "_MANY", 100)
    expected, units = trials(network, training)[0].start, 8 * network.parts
    for name in ("signals", "deltas", "sums"):
        found, wanted = (getattr(x, name)[-units:] for x in (runs.start, expected))
        np.testing.assert_allclose(found, wanted, rtol=1e-11, atol=1e-14)
    assert len(expected.shares[0]) == 37
    summed = np.sum(expected.shares, axis=1, keepdims=True)
    np.testing.assert_allclose(runs.start.shares, summed, rtol=1e-11, atol=1e-14)
    np.testing.assert_allclose(without_slopes.error, expected.error, rtol=1e-13)


@pytest.mark.parametrize("samples", [4, 37])
def test_a_twin_never_shakes_two_evaluations_alike(samples):
    """15 weights, 6 units and 2 errors take each of its 23 factors exactly once."""
    runs = trials(cp.Network((2, 5, 1), "real"), cp.Training(), samples)[0]
    twin = _twin(runs.facts.interpreter, np.random.default_rng(0), 3)
    errors = np.array([twin.at(runs.start.weights).error for _ in range(30)])
    assert (np.diff(errors, axis=0) != 0).all()
