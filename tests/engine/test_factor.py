"""Linear models, which train on the triangular factor of their data."""

import numpy as np
import pandas as pd
import pytest

import convproof as cp
from convproof.engine import factor
from convproof.engine.factor import feed
from tests import exact_descent
from tests.naive import Naive
from tests.problems import random_data

LINE = cp.Network((3, 2), "real", output_activation="identity", bias=True)


@pytest.mark.parametrize(
    ("net", "samples"),
    [(LINE, 2500), (cp.Network((4, 2), output_activation="identity"), 30)],
    ids=str,
)
def test_agrees_with_the_naive_trainer_on_all_samples(net, samples):
    data, (start,), eta = random_data(net, samples), net.initial_weights([0]), 0.3 / samples
    assert len(feed(net, data, cp.Training()).data) == 6
    runs = cp.train(net, data, cp.Training(penalty=0.1), eta=eta, weights=start, steps=50)
    path, errors, _ = Naive.of(net, data, penalty=0.1).descend(start, eta, 50)
    np.testing.assert_allclose(runs.weights, path[-1], rtol=0, atol=1e-13)
    assert runs.table["error_end"][0] == pytest.approx(errors[-1], rel=1e-13)


def test_every_verdict_is_that_of_all_samples(monkeypatch):
    """The norms of the weights leave out the bias, which the factor takes as an input."""
    data = random_data(LINE, 40)
    options = {"eta": [1e-3, 0.02, 0.2, 1e200], "weights": LINE.initial_weights([0]), "steps": 9}
    ours = cp.train(LINE, data, **options).table
    monkeypatch.setattr(factor, "_MOST_COLUMNS", 0)
    theirs = cp.train(LINE, data, **options).table
    assert not ours.equals(theirs)
    bounds = ["rounding", "rise_bound"]
    pd.testing.assert_frame_equal(ours.drop(columns=bounds), theirs.drop(columns=bounds), rtol=1e-7)


@pytest.mark.parametrize("kind", ["real", "split-complex"])
def test_300_bits_on_all_samples_contradict_no_bound(kind):
    rng, found = np.random.default_rng(0), []
    for turn in range(12):
        net, data, starts, eta = exact_descent.linear_problem(rng, kind)
        training = cp.Training(penalty=0.01 * (turn % 2))
        assert feed(net, data, training).distortion > 0
        found.append(exact_descent.check(net, data, training, starts, eta, steps=2))
    assert np.sum(found, axis=0)[1] > 50
    assert 1e-3 < np.max(found, axis=0)[0] <= 1


@pytest.mark.parametrize("spoilt", ["r", "target", "q"])
def test_a_poor_factor_costs_steps_of_the_proof_and_not_its_truth(monkeypatch, spoilt):
    def qr(block, real=np.linalg.qr):
        q, r = real(block)
        if spoilt == "q":
            return q * (1 + 1e-9), r / (1 + 1e-9)
        return q, r * np.where((np.arange(len(r)) < 4) == (spoilt == "r"), 1 + 1e-7, 1)

    monkeypatch.setattr(np.linalg, "qr", qr)
    given = random_data(LINE, 40), cp.Training(), LINE.initial_weights(range(8)), np.full(8, 0.01)
    share, proved = exact_descent.check(LINE, *given, steps=2)
    assert 1e-2 < share <= 1 and proved == 16


def test_an_exact_fit_is_reached_to_rounding():
    inputs = np.random.default_rng(0).integers(-9, 9, (200, 3)).astype(float)
    data = cp.Dataset(inputs, inputs @ [[1, 2], [3, 4], [5, 6]] + 7)
    runs = cp.train(LINE, data, eta=1e-4, weights=np.zeros(8), steps=5000)
    assert runs.table["monotone"][0] and runs.table["error_end"][0] < 1e-22
    np.testing.assert_allclose(runs.weights, [1, 3, 5, 7, 2, 4, 6, 7], rtol=1e-13)


@pytest.mark.parametrize(
    ("net", "parts", "scale"),
    [
        (LINE, {"loss": "huber"}, 1),
        (LINE, {"batches": {"size": 8}}, 1),
        (LINE, {}, 1e200),
        (cp.Network((3, 2), "real"), {}, 1),
        (cp.Network((3, 2, 2), "real", "identity", "identity"), {}, 1),
        (cp.FormulaModel("pi-sigma", 3, 2, output_activation="identity"), {}, 1),
    ],
    ids=str,
)
def test_nothing_else_is_factored(net, parts, scale):
    data = random_data(LINE, 40)
    data = cp.Dataset(scale * data.inputs, data.targets)
    assert feed(net, data, cp.Training(**parts)).data is data
