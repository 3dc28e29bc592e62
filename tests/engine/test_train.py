from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import convproof as cp
from convproof.engine.launch import Job
from convproof.engine.objective import on_balls
from convproof.engine.planning import repeats_itself
from convproof.formula import balls
from convproof.theory.gradient import error_and_gradient
from tests.layouts import assert_identical
from tests.naive import Naive
from tests.problems import XOR, XOR_NET, random_data

NETWORKS = {
    "the paper's": (XOR_NET, 4),
    "real": (cp.Network((3, 5, 1), "real"), 7),
    "no hidden layer": (cp.Network((4, 2), bias=True), 5),
    "one sample": (cp.Network((1, 1, 1), "real", bias=True), 1),
    "deep": (cp.Network((2, 4, 3, 5, 1)), 9),
    "many outputs": (cp.Network((3, 4, 6), bias=True), 41),
    "real, deep, linear output": (cp.Network((2, 3, 4, 3), "real", "tanh", "identity", True), 130),
    "logistic": (cp.Network((2, 3, 2), activation="logistic", output_activation="tanh"), 10),
    "formulas": (cp.Network((2, 3, 1), "real", "log(1+exp(t))", "atan(t)", True), 75),
}
each_network = pytest.mark.parametrize(("net", "samples"), NETWORKS.values(), ids=NETWORKS)


@each_network
def test_agrees_with_the_naive_trainer(net, samples):
    data, starts = random_data(net, samples), net.initial_weights(range(11))
    rates = np.linspace(0.02, 0.1, 11) / samples
    runs = cp.train(net, data, cp.GradientDescent(), eta=rates, weights=starts, steps=50)
    assert runs.weights.dtype == starts.dtype
    for start, eta, final, row in zip(
        starts, rates, runs.weights, runs.table.itertuples(), strict=True
    ):
        path, errors, gradients = Naive.of(net, data).descend(start, eta, 50)
        np.testing.assert_allclose(final, path[-1], rtol=0, atol=1e-10)
        want = errors[0], errors[-1], np.linalg.norm(gradients[-1])
        assert (row.error_start, row.error_end, row.gradient_end) == pytest.approx(want, rel=1e-10)


@each_network
def test_a_run_depends_on_nothing_but_its_start_and_rate(net, samples):
    data, starts = random_data(net, samples), net.initial_weights(range(37))
    rates = np.geomspace(0.01, 30, 37) / samples  # the last ones are chaotic
    rates[5] = 1e200

    def train(rows=slice(None), **options):
        return cp.train(net, data, eta=rates[rows], weights=starts[rows], steps=120, **options)

    together = train(threads=1, layout="networks")
    assert_identical(together, train(threads=2))
    for rows in ([33], np.random.default_rng(0).permutation(37)[:20]):
        assert_identical(together, train(rows), rows)


@pytest.mark.parametrize("history", [0, 70])
def test_skipping_the_steps_at_a_fixed_point_changes_nothing(monkeypatch, history):
    options = {"eta": np.geomspace(0.01, 3, 12), "steps": 1003, "history": history, "cross": True}
    options |= {"weights": XOR_NET.initial_weights(range(5)), "target_error": 1.0}
    skipping = cp.train(XOR_NET, XOR, **options)
    monkeypatch.setattr("convproof.engine.planning.repeats_itself", lambda training: False)
    plain = cp.train(XOR_NET, XOR, **options)
    assert 10 < (plain.table["drift"] == 0).sum() < 50
    assert_identical(skipping, plain)
    assert not history or skipping.history.equals(plain.history)


def test_a_run_at_a_fixed_point_takes_any_number_of_steps():
    """Step by step, these would take minutes."""
    starts = XOR_NET.initial_weights(range(16))
    rests = cp.train(XOR_NET, XOR, eta=0.1, weights=starts, steps=1000)
    starts = starts[rests.table["drift"] == 0][:1]
    row = cp.train(XOR_NET, XOR, eta=0.1, weights=starts, steps=10**9).table.iloc[0]
    assert (row["steps"], row["error_evaluations"], row["outcome"]) == (
        10**9,
        10**9 + 1,
        "converged",
    )


@pytest.mark.parametrize(
    "parts",
    [
        {"method": "heavy-ball"},
        {"method": {"t": "eta*(1 + n)"}},
        {"method": {"t": "2*last(t, eta)"}},
        {"method": "armijo-conjugate-gradient"},
        {"batches": {"size": 2, "order": "shuffled"}},
    ],
    ids=str,
)
def test_a_training_that_can_leave_a_point_where_it_stood_skips_nothing(parts):
    assert not repeats_itself(cp.Training(**parts))


def test_the_gradient_is_the_one_that_sympy_derives():
    net = cp.Network((2, 3, 1), activation="logistic")
    data, (start,) = random_data(net, 5), net.initial_weights([3], 1.0)
    error, gradient = error_and_gradient(net, data, start)
    runs = cp.train(net, data, eta=1.0, weights=start, steps=1)
    assert runs.table["error_start"][0] == pytest.approx(error, rel=1e-14)
    np.testing.assert_allclose(start - runs.weights, gradient, atol=1e-14)


@each_network
def test_balls_arrays_and_the_kernel_run_the_same_network(net, samples):
    data, starts = random_data(net, samples), net.initial_weights(range(3))
    naive, point = Naive.of(net, data, penalty=0.1), net.to_components(starts[0])
    error, gradient = naive.error_and_gradient(starts[0])
    with balls.precision():
        enclosed = on_balls(net, data, 0.1).at([balls.ball(w) for w in point])
    for found, slopes in (
        (enclosed.error, enclosed.gradient),
        Job(net, data, cp.Training(penalty=0.1)).objective()(point),
    ):
        assert float(found) == pytest.approx(error, rel=1e-13)
        np.testing.assert_allclose(
            list(map(float, slopes)), net.to_components(gradient), atol=1e-12
        )
    outputs = [naive.forward(start)[0] for start in starts]
    np.testing.assert_allclose(cp.predict(net, starts, data.inputs), outputs, atol=1e-13)


def test_a_linear_network_loses_descent_at_two_over_sigma_squared():
    net = cp.Network((3, 1), "real", output_activation="identity")
    data = random_data(net, 20)
    limit = 2 / np.linalg.norm(data.inputs, 2) ** 2
    runs = cp.train(net, data, eta=[0.99 * limit, 1.01 * limit], weights=np.ones(3), steps=3000)
    assert list(runs.table["monotone"]) == [True, False]
    np.testing.assert_allclose(runs.weights[0], np.linalg.lstsq(data.inputs, data.targets)[0][:, 0])


def test_history_keeps_every_so_many_steps_and_the_last():
    (start,) = XOR_NET.initial_weights([0])
    history = cp.train(XOR_NET, XOR, eta=0.01, weights=start, steps=25, history=10).history
    _, errors, gradients = Naive.of(XOR_NET, XOR).descend(start, 0.01, 25)
    assert list(history["step"]) == [0, 10, 20, 25]
    np.testing.assert_allclose(history["error"], errors[history["step"]])
    np.testing.assert_allclose(
        history["gradient"], np.linalg.norm(gradients, axis=1)[history["step"]]
    )


def test_the_table_is_an_ordinary_one_and_the_callers_own():
    def table():
        return cp.train(XOR_NET, XOR, eta=[0.1, 9.0], weights=[0.3j] * XOR_NET.size, steps=9).table

    first = table()
    plain = pd.DataFrame({name: first[name].array for name in list(first)})
    pd.testing.assert_frame_equal(first, plain, check_exact=True)
    first.columns.name, first.loc[0, "eta"], first["more"] = "changed", 5.0, 1
    pd.testing.assert_frame_equal(table(), plain, check_exact=True)


def test_no_steps_and_the_callers_arrays():
    starts = XOR_NET.initial_weights(range(3))
    starts.flags.writeable = False
    runs = cp.train(XOR_NET, XOR, eta=0.1, weights=starts, steps=0)
    np.testing.assert_array_equal(runs.weights, starts)
    assert runs.table["monotone"].all()
    assert set(runs.table["gradient_decay"]) == {"too-early"}


def test_callers_on_several_threads():
    def train(_):
        return cp.train(
            XOR_NET, XOR, eta=0.5, weights=XOR_NET.initial_weights(range(64)), steps=500
        )

    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(train, range(6))
    for other in others:
        assert_identical(first, other)


def test_an_interrupt_stops_every_thread():
    class Impatient(cp.Progress):
        def update(self, done, total):
            assert 0 < done < total
            raise KeyboardInterrupt

    starts = XOR_NET.initial_weights(range(64))
    with pytest.raises(KeyboardInterrupt):  # the whole would take hours
        cp.train(
            XOR_NET, XOR, eta=0.1, weights=starts, steps=10**9, threads=2, progress=Impatient()
        )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"eta": 0}, "above 0"),
        ({"eta": None}, "eta is missing"),
        ({"eta": [0.1, np.nan]}, r"eta\[1\] is nan"),
        ({"eta": "0.1"}, "not a number"),
        ({"eta": [0.1] * 3}, "3 rates and weights has 2 rows"),
        ({"weights": np.zeros((2, 5))}, r"Give shape \(runs, 6\)"),
        ({"weights": np.full((1, 6), np.inf)}, r"weights\[0, 0\] is inf"),
        ({"steps": 2.5}, "steps is 2.5"),
        ({"steps": 10**10}, "past the limit"),
        ({"steps": 10**9, "history": 1}, "history is past the limit"),
        ({"threads": 0}, "threads is 0"),
        ({"stop": "rises"}, "Did you mean 'rise'"),
        ({"stop": "target"}, "no target_error"),
        ({"method": "momentun"}, "Did you mean 'momentum'"),
        ({"method": cp.SafeStep(), "eta": 2}, "safe-step needs eta < 2"),
        ({"data": ([1], [1])}, "Give a convproof.Dataset"),
        ({"network": cp.Network((2, 2, 1))}, r"Use layers=\(1, 2, 1\)"),
        ({"network": cp.Network((1, 3, 1), "real")}, "the data is complex"),
    ],
)
def test_bad_input(change, message):
    arguments = {
        "network": XOR_NET,
        "data": XOR,
        "eta": 0.1,
        "weights": np.ones((2, 6)),
        "steps": 5,
    }
    with pytest.raises(cp.InputError, match=message):
        cp.train(**(arguments | change))
