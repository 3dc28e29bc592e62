"""The proof that each run carries: `proved_steps` and `rise_bound`."""

import numpy as np
import pytest
from flint import arb

import convproof as cp
from convproof.engine.printing.accuracy import accuracy
from convproof.engine.printing.printer import as_numpy
from convproof.formula import balls
from tests import exact_descent
from tests.problems import XOR, XOR_NET


@pytest.mark.parametrize(
    ("kind", "activation", "output", "loss", "layout"),
    [
        ("split-complex", "tanh", "tanh", "squared", "networks"),
        ("real", "tanh", "identity", "squared", "networks"),
        ("real", "tanh", "identity", "squared", "matrices"),
        ("real", "log(1 + exp(t)) - log(2)", "identity", "squared", "networks"),
        ("real", "tanh", "identity", "cross-entropy", "networks"),
    ],
)
def test_300_bits_contradict_no_bound_and_catch_one_that_is_too_small(
    kind, activation, output, loss, layout
):
    rng, found = np.random.default_rng(0), []
    for turn in range(60):
        net, data, starts, eta = exact_descent.hard_problem(
            rng,
            kind,
            activation,
            output,
            loss != "squared",
            counts=(4, 7, 8),  # these share a kernel
        )
        training = cp.Training(loss=loss, penalty=0.01 * (turn % 2))
        found.append(exact_descent.check(net, data, training, starts, eta, layout=layout))
    share, proved = np.max(found, axis=0)[0], np.sum(found, axis=0)[1]
    assert proved > 100
    assert 1e-3 < share <= 1  # so a τ of a thousandth of this one would fail


@pytest.mark.parametrize("name", [x for x in exact_descent.EXACT if x != "identity"])
def test_the_accuracy_of_a_formula_holds_point_by_point(name):
    bound, exact = accuracy(cp.Activation.of(name)), exact_descent.EXACT[name]
    rng = np.random.default_rng(1)
    t = rng.choice([-1, 1], 400) * 10 ** rng.uniform(-9, np.log10(min(bound.limit, 600)), 400)
    with np.errstate(all="ignore"), balls.precision(1200):
        for x, y in zip(t.tolist(), as_numpy(cp.Activation.of(name))(t)[0].tolist(), strict=True):
            value = exact(arb(x))
            assert abs(value - y) <= bound.own + bound.growth * abs(x)
            assert not abs(value) > min(bound.most, bound.centre + bound.slope * abs(x)) + 1e-15
            assert not abs(exact(arb(x) * 0.99) - value) > bound.slope * abs(x) * 0.010001


@pytest.mark.parametrize("formula", ["sqrt(t)", "1/t", "log(t)"])
def test_a_formula_that_is_not_defined_everywhere_proves_nothing(formula):
    assert accuracy(cp.Activation.of(formula)) is None


def test_the_proof_reaches_the_edge_and_stops_there():
    net = cp.Network((1, 3, 1), bias=True)  # without biases it is at rest within 20 steps
    starts = net.initial_weights(range(16))
    edges = cp.find_edges(net, XOR, eta=[0.01, 2], weights=starts, steps=40)
    below, above = (
        cp.train(net, XOR, eta=edges[end].to_numpy() * share, weights=starts, steps=40).table
        for end, share in (("eta_edge_low", 0.99), ("eta_edge_high", 1.0))
    )
    assert (below["proved_steps"] == 40).all() and (below["rise_bound"] == 0).all()
    assert (above["proved_steps"] == above["first_rise"]).all()
    assert (above["rise_bound"] >= above["largest_rise"]).all()


def test_past_rounding_only_the_size_of_a_rise_is_bounded():
    starts = XOR_NET.initial_weights(range(8))
    table = cp.train(XOR_NET, XOR, eta=0.2, weights=starts, steps=200).table
    assert table["proved_steps"].between(5, 20).all()
    assert table["rise_bound"].between(1e-16, 1e-11).all()


def test_an_overflow_proves_nothing_and_other_trainings_have_no_proof():
    start = XOR_NET.initial_weights([0])
    row = cp.train(XOR_NET, XOR, eta=1e300, weights=start, steps=5).table.iloc[0]
    assert (row["proved_steps"], row["rise_bound"]) == (0, np.inf)
    table = cp.train(cp.FormulaModel("rosenbrock"), None, eta=1e-4, weights=[0, 0], steps=5).table
    assert table["proved_steps"].isna().all() and table["rise_bound"].isna().all()
