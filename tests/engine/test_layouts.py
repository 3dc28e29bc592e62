"""Every arrangement of the lanes gives the same bits, so the quickest may be taken."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest

import convproof as cp
from convproof import hooks
from convproof.engine.simd import quickest
from convproof.engine.simd.load import Load
from tests import parts
from tests.layouts import assert_identical, assert_layouts_agree
from tests.problems import XOR_NET, random_data

MIDDLING = Load(cp.Network((20, 20, 1), "real", bias=True), cp.Training(), 23)


@pytest.mark.parametrize(
    "case",
    [
        ("real", "squared", "l2", "full", "gradient-descent", 141),
        ("real", "squared", "none", "online", "gradient-descent", 4),
        ("real", "cross-entropy", "l1/2", "shuffled", "adam", 11),
        ("complex", "huber", "lasso", "online", "gradient-descent", 11),
        ("rbf", "squared", "none", "full", "gradient-descent", 141),
    ],
    ids=str,
)
def test_no_layout_changes_a_bit(case):
    parts.check_layouts(*case, shapes=6)


@pytest.mark.parametrize("size", [1, 8])
def test_nor_does_it_where_the_only_layer_reads_the_table(size):
    net, batches = cp.Network((5, 3), "real", "tanh", "identity", True), {"order": "shuffled"}
    training = cp.Training(loss="cross-entropy", penalty=0.1, batches=batches | {"size": size})
    options = {"eta": np.geomspace(1e-3, 1e9, 37), "weights": net.initial_weights([0])}
    for order_seed in (3, np.arange(37)):
        data = parts.data_for(net, 141)
        assert_layouts_agree(net, data, training, epochs=4, order_seed=order_seed, **options)


def test_nor_does_it_in_a_search_or_in_a_methods_sums():
    net, method = (
        cp.Network((70, 41, 34, 2), "real", "tanh", "identity", True),
        "armijo-conjugate-gradient",
    )
    options = {"eta": [1e-3, 4e-3, 0.05, 1e200], "weights": net.initial_weights(range(4), 0.1)}
    runs = assert_layouts_agree(net, random_data(net, 40), method, steps=6, **options)
    assert runs.table["error_evaluations"].nunique() > 1


def _bent(d, at):
    for i in range(len(d)):
        g = at.gradient[i]
        at.memory[i] = 0.9 * at.memory[i] + 0.1 * hooks.log(1 + g * g)
        d[i] = -hooks.tanh(g) * hooks.exp(-at.memory[i]) + 0.3 * at.last_direction[i]


def _capped(d, at):
    return hooks.minimum(at.eta, 1 / hooks.sqrt(hooks.dot(d, d)))


def test_nor_does_it_in_a_users_own_functions():
    net, method = cp.Network((9, 21, 2), "real"), cp.CustomMethod(_bent, _capped, memory=1)
    options = {"eta": [1e-3, 0.1, 9.0], "weights": net.initial_weights(range(3))}
    assert_layouts_agree(net, random_data(net, 11), method, steps=20, **options)


@pytest.mark.parametrize("layout", ["samples", "matrices"])
def test_an_unstable_run_is_the_same_alone_and_among_many(layout):
    options, data = {"eta": 3.0, "steps": 1000}, random_data(XOR_NET, 4)
    starts = XOR_NET.initial_weights(range(16))
    together = cp.train(XOR_NET, data, weights=starts, layout="networks", **options)
    assert not together.table["monotone"][11]
    assert_identical(
        together, cp.train(XOR_NET, data, weights=starts[[11]], layout=layout, **options), [11]
    )


def test_an_epoch_that_overflows_leaves_no_weight():
    """Which of them were still finite would depend on the layout."""
    net, targets = parts.MODELS["real"]()[0], np.zeros((4, 3))
    targets[-1, 0] = 1e10  # from weights of 0, only one bias moves, and only at the last sample
    data, training = cp.Dataset(np.ones((4, 2)), targets), cp.Training(batches={"size": 1})
    runs = cp.train(net, data, training, eta=1e300, weights=np.zeros(net.size), epochs=3)
    assert runs.table["outcome"][0] == "non-finite"
    assert np.isnan(runs.weights).all()


@pytest.fixture
def choose(monkeypatch):
    """With a kernel cache that starts empty, and then holds what was chosen."""
    compiled = set()
    monkeypatch.setattr(quickest, "_FORGONE", defaultdict(float))
    monkeypatch.setattr(quickest, "is_new", lambda source: source not in compiled)

    def chosen(load, runs, steps):
        layout = quickest.choose("auto", load, runs, steps, lambda x: (x, load.network))
        compiled.add((layout, load.network))
        return layout

    return chosen


def test_one_run_has_a_thread_to_itself_and_a_sweep_fills_the_lanes(choose):
    assert choose(MIDDLING, 1, 10_000).alone
    assert choose(MIDDLING, 1, 10) == choose(MIDDLING, 512, 10_000)
    assert not choose(MIDDLING, 512, 10_000).alone
    assert choose(Load(cp.Network((999, 999, 1), "real"), cp.Training(), 3), 512, 10).alone


@pytest.mark.parametrize("steps", [100, 10_000])
def test_a_second_kernel_is_compiled_once_it_has_been_missed_enough(choose, steps):
    other = replace(MIDDLING, network=replace(MIDDLING.network, activation="relu"))
    assert choose(MIDDLING, 512, steps) == choose(other, 512, steps)
    taken = [choose(MIDDLING, 1, steps).alone for _ in range(500_000 // steps)]
    assert taken == sorted(taken)
    assert 1 < taken.index(True) < len(taken) - 1
    assert not choose(other, 1, steps).alone
