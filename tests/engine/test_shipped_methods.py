"""Each shipped method against its oracle, and the one compiler on all its number systems."""

import numpy as np
import pytest

import convproof as cp
from convproof import catalog
from tests import interpreting, naive_methods
from tests.engine.test_methods import theorem_m
from tests.naive import Naive
from tests.problems import random_data

NET = cp.Network((2, 3, 1), "split-complex", "tanh", "identity", bias=True)
DATA, STARTS = random_data(NET, 5), NET.initial_weights(range(3))


def agree_everywhere(training, eta, expected, steps):
    lanes = cp.train(NET, DATA, training, eta=eta, weights=STARTS, steps=steps).weights
    arrays = interpreting.on_arrays(NET, DATA, training, STARTS, eta, steps)
    enclosed = interpreting.on_balls(NET, DATA, training, STARTS[0], eta, steps)
    assert np.abs(expected - NET.to_components(STARTS)).max() > 1e-3
    np.testing.assert_allclose(NET.to_components(lanes), expected, rtol=0, atol=1e-10)
    np.testing.assert_allclose(arrays, expected, rtol=0, atol=1e-10)
    np.testing.assert_allclose([float(w) for w in enclosed], expected[0], rtol=0, atol=1e-10)
    assert max(float(w.rad()) for w in enclosed) < 1e-30


@pytest.mark.parametrize("name", catalog.shipped("methods"))
def test_oracle_lanes_arrays_and_balls_agree(name):
    training = cp.Training(name, penalty=0.01)
    eta, steps = training.method.default_eta or 0.01, 15
    naive, curvature = Naive.of(NET, DATA, 0.01), theorem_m(NET, DATA, 0.01)
    paths = [naive_methods.run(naive, training, w, eta, steps, curvature)[0] for w in STARTS]
    agree_everywhere(training, eta, NET.to_components(np.array(paths)[:, -1]), steps)


@pytest.mark.parametrize("name", catalog.shipped("methods"))
def test_a_shipped_method_is_a_short_file(name):
    assert len(catalog.shipped("methods")[name].read_text("utf-8").splitlines()) < 15


def follow(move, steps):
    """`move(n, w, g, state)` is the change of the real components."""
    naive, ends = Naive.of(NET, DATA), []
    for start in STARTS:
        w, state = start.view(float), {}
        for n in range(steps):
            error, g = naive.error_and_gradient(w.view(complex))
            state["E"] = error
            w = w + move(n, w, np.ascontiguousarray(g).view(float), state)
        ends.append(w)
    return np.array(ends)


def test_groups_and_places():
    def move(n, w, g, state):
        first, second = g[:18].reshape(3, 3, 2), g[18:].reshape(1, 4, 2)
        parts = []
        for index, layer in enumerate((first, second)):
            by_weight = np.sqrt((layer**2).sum(axis=2, keepdims=True))
            by_neuron = layer.max(axis=(1, 2), keepdims=True)
            by_fanout = layer.min(axis=(0, 2), keepdims=True)
            is_bias = (np.arange(layer.shape[1]) == layer.shape[1] - 1)[:, np.newaxis]
            mix = by_weight + 2 * by_neuron + 3 * by_fanout + 4 * layer.sum() + 5 * is_bias
            parts.append((-layer * (1 + index) + mix / 50).ravel())
        return 0.01 * np.concatenate(parts)

    mix = "norm(g, weight) + 2*largest(g, neuron) + 3*least(g, fanout) + 4*sum(g, layer)"
    training = cp.Training(
        {"let": {"mix": mix}, "d": "-g*(1 + layer_index) + (mix + 5*is_bias)/50"}
    )
    agree_everywhere(training, 0.01, follow(move, 6), 6)


def test_state_schedules_and_selections():
    def move(n, w, g, state):
        boost = 1.0 if n == 0 else state["boost"] * (1.1 if state["E"] < state["before"] else 0.5)
        pull = 0.3 * (w - state["w"]) if n else 0.0
        step = 0.01 * boost * 0.5 ** (n // 3) * (1 + np.cos(np.pi * (n % 4) / 4)) / (n + 1) ** 0.1
        state.update(boost=boost, before=state["E"], w=w)
        return step * (pull - np.sign(g) * np.abs(g) ** 0.5)

    method = {
        "options": {"p": 0.1},
        "let": {"boost": "last(boost, 1)*where(n < 1, 1, where(E < last(E) and p > 0, 1.1, 0.5))"},
        "d": "0.3*(w - last(w, w)) - sign(g)*sqrt(abs(g))",
        "t": "eta*boost*0.5**(epoch // 3)*(1 + cos(pi*(n % 4)/4))/(epoch + 1)**p",
    }
    agree_everywhere(cp.Training(method), 0.01, follow(move, 9), 9)


def test_a_search_with_state_keeps_it_over_rejected_trials():
    naive = Naive.of(NET, DATA)

    def move(n, w, g, state):
        state["m"] = m = 0.2 * state.get("m", 0.0) + g
        step = 3 * state["t"] if n else 5.0
        while naive.error_and_gradient((w - step * m).view(complex))[0] - state["E"] > (
            -0.3 * step * step * (m @ m)
        ):
            step *= 0.4
        state["t"] = step
        return -step * m

    method = {
        "let": {"m": "0.2*last(m) + g"},
        "d": "-m",
        "t": "where(n == 0, eta, 3*last(t))",
        "search": {"accept": "dE <= -0.3*dW2", "shrink": 0.4},
    }
    agree_everywhere(cp.Training(method), 5.0, follow(move, 4), 4)


def test_an_undecided_choice_on_balls_encloses_both_sides():
    """0.1·3 and 0.3 are equal, and no precision can tell. Picking a side would be a guess."""
    training = cp.Training({"d": "where(0.1*3 < 0.3, -g, -2*g)"})
    enclosed = interpreting.on_balls(NET, DATA, training, STARTS[0], 0.01, 1)
    for d in ("-g", "-2*g"):
        side = interpreting.on_balls(NET, DATA, cp.Training({"d": d}), STARTS[0], 0.01, 1)
        assert all(both.overlaps(one) for both, one in zip(enclosed, side, strict=True))


def test_an_undecided_search_on_balls_gives_no_step():
    training = cp.Training({"search": {"accept": "dE < 0 and 0.1*3 <= 0.3"}})
    enclosed = interpreting.on_balls(NET, DATA, training, STARTS[0], 0.01, 1)
    assert not any(w.is_finite() for w in enclosed)
