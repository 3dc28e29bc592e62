import numpy as np
import pandas as pd
import pytest

import convproof as cp
from convproof.hooks import dot, sqrt, where
from tests import naive_methods
from tests.naive import Naive
from tests.problems import XOR, XOR_NET, random_data

METHODS = [
    (cp.GradientDescent(penalty=0.05), 0.03),
    (cp.Momentum(tau=0.7), 0.02),
    (cp.Momentum(penalty=0.1), 0.02),
    (cp.ConjugateGradient(), 0.03),
    (cp.ConjugateGradient("fr"), 0.005),
    (cp.ConjugateGradient("hs", penalty=0.5), 0.002),
    (cp.ArmijoConjugateGradient(), 1.0),
    (cp.ArmijoConjugateGradient("fr", delta=1.0, mu1=0.01, shrink=0.3), 50.0),
    (cp.ArmijoConjugateGradient("hs", delta=3.0, penalty=0.02), 0.7),
    (cp.SafeStep(), 1.9),
    (cp.SafeStep(penalty=0.3), 1.0),
]
each_method = pytest.mark.parametrize(("method", "eta"), METHODS, ids=str)
each_kind = pytest.mark.parametrize("kind", ["split-complex", "real"])


def theorem_m(net, data, penalty):
    """Λ for tanh hidden units, a linear output and biases, from the statement of the theorem."""
    inputs = np.column_stack([data.inputs, np.ones(len(data))])
    sigma, rho = np.linalg.norm(inputs, 2), np.linalg.norm(inputs, axis=1).max()
    width = net.layers[1]

    def curvature(w, error):
        v, delta = np.abs(w[-width - 1 : -1]), np.sqrt(2 * error)
        h, p = np.sqrt(len(data) * (net.parts * width + 1)), sigma * np.linalg.norm(v)
        e = 4 / np.sqrt(27) * v.max() * sigma * delta * min(sigma, rho)
        form = [[h * h, h * p + sigma * delta], [h * p + sigma * delta, p * p + e]]
        return np.linalg.eigvalsh(form)[-1] + 2 * penalty

    return curvature


@each_kind
@each_method
def test_each_step_matches_the_scalar_method(kind, method, eta):
    net = cp.Network((2, 3, 1), kind, "tanh", "identity", bias=True)
    data, starts = random_data(net, 9), net.initial_weights(range(10))
    steps = 8 if getattr(method, "beta", "") == "hs" else 25  # HS divides by a difference
    runs = cp.train(net, data, method, eta=eta, weights=starts, steps=steps, history=1)
    naive, curvature = Naive.of(net, data, method.decay), theorem_m(net, data, method.decay)
    for run, history in runs.history.groupby("run"):
        path, errors, evaluations = naive_methods.run(
            naive, method, starts[run], eta, steps, curvature
        )
        np.testing.assert_allclose(history["error"], errors, rtol=1e-8)
        np.testing.assert_array_equal(history["evaluations"], evaluations)
        np.testing.assert_allclose(runs.weights[run], path[-1], atol=1e-8)
        assert runs.table["error_evaluations"][run] == evaluations[-1]
        assert runs.table["gradient_evaluations"][run] == steps + 1


@each_method
def test_a_run_does_not_depend_on_its_neighbours(method, eta):
    net = cp.Network((2, 3, 1), bias=True)
    data, starts = random_data(net, 40), net.initial_weights(range(21))
    rates = eta * np.geomspace(1e-2, 1, 21)
    together = cp.train(net, data, method, eta=rates, weights=starts, steps=150, layout="networks")
    for i in (0, 13, 20):
        alone = cp.train(net, data, method, eta=rates[i], weights=starts[[i]], steps=150)
        np.testing.assert_array_equal(alone.weights[0], together.weights[i])
        pd.testing.assert_series_equal(
            alone.table.iloc[0], together.table.iloc[i], check_names=False, check_exact=True
        )


@pytest.mark.parametrize(
    ("method", "low", "high"),
    [(cp.ArmijoConjugateGradient(), 1e-3, 1e3), (cp.SafeStep(), 0.01, 1.999)],
)
def test_the_safe_methods_never_rise_in_ten_thousand_runs(method, low, high):
    net = cp.Network((1, 3, 1), bias=True)
    rates, starts = np.geomspace(low, high, 10_000), net.initial_weights(range(10_000), 1.0)
    table = cp.train(net, XOR, method, eta=rates, weights=starts, steps=300).table
    assert table["monotone"].all()
    assert (table["largest_rise"] == 0).all()
    assert (table["error_end"] < table["error_start"]).all()


@pytest.mark.parametrize("delta", [0.067, 1.0, 3.0])
def test_the_monitor_sees_sufficient_descent_and_the_armijo_condition(delta):
    method = cp.ArmijoConjugateGradient("fr", delta=delta, mu1=0.3, shrink=0.5)
    net = cp.Network((1, 3, 1), bias=True)
    table = cp.train(net, XOR, method, weights=net.initial_weights(range(200)), steps=200).table
    c = (1 + delta) / (2 + delta)
    assert c * (1 - 1e-12) <= table["descent_least"].min() < c + 0.05
    assert 1 < table["stretch_most"].max() <= 1 + 1 / delta
    assert 0.3 <= table["armijo_least"].min() < 0.301


def test_a_search_that_cannot_progress_ends_promptly_and_says_why():
    method = cp.ArmijoConjugateGradient()
    starts = [np.zeros(6), XOR_NET.initial_weights([0])[0]]
    table = cp.train(XOR_NET, XOR, method, weights=starts, steps=10**8, tolerance=1e-30).table
    assert list(table["stop"]) == ["zero-gradient", "rounding"]
    assert list(table["outcome"]) == ["converged", "stalled"]
    assert list(table["gradient_decay"]) == ["holds", "too-early"]
    assert table["error_evaluations"].max() < 1000

    net = cp.Network((1, 1), "real", output_activation="t+sqrt(t)**3")  # undefined below zero
    row = cp.train(net, cp.Dataset([1.0], [-1.0]), method, weights=[0.0], steps=10**8).table.iloc[0]
    assert (row.stop, row.outcome, row.monotone) == ("non-finite-trial", "stalled", True)


def test_a_trial_that_overflows_is_shortened():
    net = cp.Network((1, 1), "real", output_activation="identity")
    runs = cp.train(
        net,
        cp.Dataset([1.0], [3.0]),
        cp.ArmijoConjugateGradient(),
        eta=1e300,
        weights=[0.0],
        steps=60,
    )
    assert runs.weights == pytest.approx([3.0])
    assert runs.table["monotone"][0]


def test_safe_step_refuses_a_network_with_no_proved_bound():
    net = cp.Network((1, 3, 1), activation="exp(t)")
    with pytest.raises(cp.InputError, match=r"safe-step needs a proved bound.*unbounded"):
        cp.train(net, XOR, cp.SafeStep(), weights=np.ones(6), steps=1)


def rms(d, at):
    keep = at.settings[0]
    for i in range(len(d)):
        at.memory[i] = keep * at.memory[i] + (1 - keep) * at.gradient[i] * at.gradient[i]
        d[i] = -at.gradient[i] / (sqrt(at.memory[i]) + 1e-3)


def capped(d, at):
    length = sqrt(dot(d, d))
    return where(length > 1, at.eta / length, at.eta) / (1 + at.n / 10)


def test_a_users_direction_and_step_with_a_search():
    method = cp.CustomMethod(
        rms, capped, settings=(0.9,), memory=1, search=cp.Backtracking(0.4, 0.5)
    )
    net = cp.Network((2, 3, 1), "real")
    data, starts = random_data(net, 8), net.initial_weights(range(12))
    runs = cp.train(net, data, method, eta=2.0, weights=starts, steps=15)
    assert runs.table["error_evaluations"].nunique() > 1
    evaluate = Naive.of(net, data).error_and_gradient
    for w, final in zip(starts, runs.weights, strict=True):
        mean = 0
        for n in range(15):
            error, g = evaluate(w)
            mean = 0.9 * mean + 0.1 * g * g
            d = -g / (np.sqrt(mean) + 1e-3)
            step = 2.0 / max(np.linalg.norm(d), 1) / (1 + n / 10)
            while evaluate(w + step * d)[0] > error + 0.4 * step * (g @ d):
                step /= 2
            w = w + step * d
        np.testing.assert_allclose(final, w, atol=1e-9)


def test_a_hook_that_branches_on_a_value_is_explained():
    def branching(d, at):
        return 1.0 if at.error > 1 else at.eta

    with pytest.raises(cp.InputError, match=r"branching could not be compiled.*where\(\)"):
        cp.train(
            XOR_NET, XOR, cp.CustomMethod(step=branching), eta=0.1, weights=np.ones(6), steps=1
        )


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: cp.Momentum(tau=1), "tau is 1"),
        (lambda: cp.ConjugateGradient("pr"), "Did you mean 'prp'"),
        (lambda: cp.ArmijoConjugateGradient(delta=0), "delta is 0"),
        (lambda: cp.ArmijoConjugateGradient(shrink=1.0), "shrink is 1, but"),
        (lambda: cp.GradientDescent(penalty=-1), "penalty is -1"),
        (lambda: cp.CustomMethod(direction=abs), "plain function"),
    ],
)
def test_bad_parameters(build, message):
    with pytest.raises(cp.InputError, match=message):
        build()


@pytest.mark.parametrize("layers", [(3, 2), (2, 4, 3), (2, 3, 4, 3, 2)])
def test_safe_step_runs_wherever_the_curvature_is_bounded(layers):
    net = cp.Network(layers, bias=True)
    data, starts = random_data(net, 6), net.initial_weights(range(50), 1.5)
    table = cp.train(net, data, cp.SafeStep(), eta=1.99, weights=starts, steps=200).table
    assert table["monotone"].all()
    assert (table["error_end"] < table["error_start"]).all()
    assert (table["armijo_least"] >= 1 - 1.99 / 2).all()


def test_the_safe_step_stands_still_where_the_error_is_constant():
    net, data = cp.Network((1, 1), "real"), cp.Dataset([0.0], [0.5])
    runs = cp.train(net, data, cp.SafeStep(), weights=[0.3], steps=5)
    assert runs.table["monotone"].all() and runs.weights == [0.3]
