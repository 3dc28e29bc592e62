"""Losses, penalties, sample orders, fully complex networks and formula models."""

import math
from collections import Counter

import numpy as np
import pandas as pd
import pytest

import convproof as cp
from convproof.model.batches import Batches
from tests import interpreting, naive_parts, parts

# Each part at least once. benchmarks/combinations.py draws many more.
CASES = [
    ("real", "cross-entropy", "l1/2", "shuffled", "adam"),
    ("one output", "cross-entropy", "lasso", "online", "gradient-descent"),
    ("split", "huber", "fanout", "cyclic", "conjugate-gradient"),
    ("complex", "squared", "l2", "full", "gradient-descent"),
    ("entire", "squared", "l2", "full", "gradient-descent"),
    ("pi-sigma", "squared", "none", "full", "gradient-descent"),
    ("sigma-pi-sigma", "squared", "none", "full", "gradient-descent"),
    ("rbf", "huber", "lasso", "full", "gradient-descent"),
]


@pytest.mark.parametrize("case", CASES, ids=" ".join)
def test_lanes_arrays_and_balls_agree_with_the_oracle(case):
    assert parts.largest_miss(*case) < 1e-10


def test_a_shuffled_run_does_not_depend_on_threads_lanes_or_neighbours():
    net = parts.MODELS["real"]()[0]
    given = {"loss": "cross-entropy", "penalty": parts.PENALTIES["l1/2"][0]}
    training = cp.Training("adam", **given, batches=parts.ORDERS["shuffled"])
    data = cp.Dataset(parts.data_for(net).inputs, np.eye(3)[np.arange(11) % 3])
    starts, seeds = net.initial_weights(range(37)), np.arange(37) * 7

    def train(rows, threads):
        options = {"weights": starts[rows], "order_seed": seeds[rows], "threads": threads}
        return cp.train(net, data, training, eta=0.1, epochs=100, stop="rise", **options)

    together = train(np.arange(37), 2)
    assert together.table["steps"].nunique() > 3  # so lanes were refilled at different times
    assert together.table["curvature"].isna().all()
    for rows in ([20], [36, 3, 11]):
        alone = train(rows, 1)
        np.testing.assert_array_equal(alone.weights, together.weights[rows])
        expected = together.table.iloc[rows].reset_index(drop=True)
        pd.testing.assert_frame_equal(alone.table, expected, check_exact=True)


@pytest.mark.parametrize(("layers", "size"), [((3, 4, 3), 1), ((3, 3), 8)])
def test_sharing_an_order_and_borrowing_idle_lanes_change_no_bit(layers, size):
    """Runs that stop leave few on the lanes. One of another seed keeps them from sharing."""
    net, rng = cp.Network(layers, "real", "tanh", "identity", True), np.random.default_rng(0)
    data = cp.Dataset(rng.normal(size=(141, 3)), np.eye(3)[np.arange(141) % 3])
    training = cp.Training(loss="cross-entropy", batches={"size": size, "order": "shuffled"})
    starts, rates = net.initial_weights(range(8)), np.geomspace(1e-3, 3, 8)

    def train(last_seed, layout):
        options = {"order_seed": [5] * 7 + [last_seed], "layout": layout, "threads": 1}
        runs = cp.train(
            net, data, training, eta=rates, weights=starts, epochs=40, stop="rise", **options
        )
        return runs.weights[:7], runs.table[:7]

    weights, table = train(6, "networks")
    assert table["steps"].nunique() > 2
    for layout in ("networks", "auto"):
        shared = train(5, layout)
        np.testing.assert_array_equal(shared[0], weights)
        pd.testing.assert_frame_equal(shared[1], table, check_exact=True)
    expected, oracle = starts[0], naive_parts.Layered(net)
    for epoch in range(table["steps"][0]):
        order = naive_parts.order(141, 5, epoch)
        for rows in (order[i : i + size] for i in range(0, 141, size)):
            given = naive_parts.cross_entropy, expected, data.inputs[rows], data.targets[rows]
            expected = expected - rates[0] * oracle.loss_and_gradient(*given)[1]
    np.testing.assert_allclose(weights[0], expected, rtol=0, atol=1e-12)


def test_a_method_that_reads_the_error_gets_that_of_its_batch():
    """For other methods, the kernel leaves it out."""
    (net, oracle), polyak = parts.MODELS["real"](), {"t": "eta*E/dot(g, g)"}
    data, (w,) = parts.data_for(net), net.initial_weights([0])
    training = cp.Training(polyak, batches={"size": 1})
    runs = cp.train(net, data, training, eta=0.5, weights=w, epochs=1)
    for row in range(len(data)):
        given = naive_parts.squared, w, data.inputs[[row]], data.targets[[row]]
        error, g = oracle.loss_and_gradient(*given)
        w = w - 0.5 * error / (g @ g) * g
    np.testing.assert_allclose(runs.weights, w, rtol=0, atol=1e-12)


def test_every_order_is_as_likely_over_seeds_and_over_epochs():
    shuffled = Batches(1, True)
    for draws in ([(s, 0) for s in range(12_000)], [(5, e) for e in range(12_000)]):
        counts = np.array([*Counter(tuple(shuffled.order(4, *x)) for x in draws).values()])
        assert len(counts) == 24
        assert ((counts - 500) ** 2 / 500).sum() < 50  # χ² with 23 degrees: p = 0.001
    assert shuffled.order(9, 2**50, 3) == naive_parts.order(9, 2**50, 3)


def test_a_pole_is_a_result():
    """tanh has one at iπ/2. The nearest float is 6e-17 away, and the next step is far out."""
    net = cp.Network((1, 1, 1), "complex", "tanh", "identity")
    starts = [[0.5j * np.pi, 1e150], [0.5j * np.pi, 1.0], [0.5, 1.0]]
    table = cp.train(net, cp.Dataset([1.0], [0.5]), eta=0.1, weights=starts, steps=50).table
    assert table["outcome"][0] == "non-finite"
    assert table["error_start"][1] > 1e32
    assert table["monotone"][2]


def test_a_plain_objective_needs_no_data():
    valley = cp.FormulaModel({"name": "rosenbrock", "N": 3})
    run = cp.train(valley, None, eta=1e-3, weights=[-1.0, 2.0, 0.5], steps=1)
    assert run.table["error_start"][0] == 100 + 4 + 100 * 3.5**2 + 1
    gradient = [396.0, 200 + 2 + 2800, -700]
    np.testing.assert_allclose(run.weights, [-1.0, 2.0, 0.5] - 1e-3 * np.array(gradient))


def test_the_size_of_a_formula_model_is_the_norm_of_all_its_weights():
    net = parts.MODELS["pi-sigma"]()[0]
    (start,) = net.initial_weights([0])
    run = cp.train(net, parts.data_for(net), eta=0.1, weights=start, steps=0)
    assert run.table["V"][0] == pytest.approx(np.linalg.norm(start), rel=1e-14)


def test_predict_takes_every_model():
    for name in ("complex", "rbf"):
        net, oracle = parts.MODELS[name]()
        data, (start,) = parts.data_for(net), net.initial_weights([2])
        error = np.sum(np.abs(cp.predict(net, start, data.inputs) - data.targets) ** 2) / 2
        given = naive_parts.squared, net.to_components(start), data.inputs, data.targets
        assert error == pytest.approx(oracle.loss_and_gradient(*given)[0], rel=1e-13)


@pytest.mark.parametrize(("rule", "limits"), [("glorot", (0.5, 0.5)), ("he", (1.5**0.5, 0.3**0.5))])
def test_named_starts(rule, limits):
    net = cp.Network((4, 20, 4), "real", bias=True)
    for layer, limit in zip(
        net.matrices(net.initial_weights(range(50), rule)), limits, strict=True
    ):
        assert 0.99 * limit < np.abs(layer[..., :-1]).max() <= limit
        assert not layer[..., -1].any()


def test_named_activations():
    t = np.linspace(-4, 4, 17)
    logistic, erf = 1 / (1 + np.exp(-t)), np.vectorize(math.erf)
    expected = {"sigmoid": logistic, "relu": np.maximum(t, 0), "leaky-relu": np.maximum(t, t / 100)}
    expected |= {"softplus": np.logaddexp(0, t), "silu": t * logistic}
    for name, values in (expected | {"GELU": t * (1 + erf(t / 2**0.5)) / 2}).items():
        net = cp.Network((1, 1), "real", output_activation=name)
        np.testing.assert_allclose(cp.predict(net, [1.0], t).ravel(), values, atol=1e-15)


REAL, ONLINE = cp.Network((1, 1), "real", output_activation="identity"), {"size": 1}


@pytest.mark.parametrize(
    ("network", "training", "options", "message"),
    [
        (cp.Network((1, 1)), {"loss": "cross-entropy"}, {}, "cross-entropy needs a real network"),
        (cp.Network((1, 1), "real"), {"loss": "cross-entropy"}, {}, "output activation is tanh"),
        (REAL, {"loss": "cross-entropy"}, {}, "target is 2, but cross-entropy needs 0 <= target"),
        (REAL, {"loss": {"formula": "target**2"}}, {}, "does not depend on the output"),
        (REAL, {"loss": {"formula": "(o - target)**2"}}, {}, "loss: formula .* unknown name 'o'"),
        (cp.FormulaModel("pi-sigma"), {"loss": "cross-entropy"}, {}, "Use activation = "),
        (cp.FormulaModel("rbf", 3), {}, {}, "Use inputs=1, outputs=1"),
        (REAL, {"loss": {"name": "huber", "targets": "y > 0"}}, {}, "loss: .* unknown name 'y'"),
        (REAL, {"loss": {"name": "huber", "needs": "eta < 1"}}, {}, "unknown name 'eta'"),
        (REAL, {"batches": {"order": "shuffled"}}, {}, "batches: size is missing"),
        (REAL, {"loss": {}}, {}, "name is missing"),
        (REAL, {"penalty": {"each": "neuron", "formula": "x**2"}}, {}, "unknown name 'x'.*r2"),
        (REAL, {"penalty": {"name": "smoothed-l1-2", "a": 0}}, {}, "a is 0, but"),
        (REAL, {"batches": {"size": 0}}, {}, "batches: size is 0"),
        (REAL, {"batches": ONLINE}, {"steps": 1}, "Write epochs = 1"),
        (REAL, {"batches": ONLINE}, {"order_seed": [1, 2]}, "order_seed must be one whole number"),
        (REAL, {"method": "armijo-conjugate-gradient", "batches": ONLINE}, {}, "line search"),
        (
            REAL,
            {"method": "safe-step", "loss": "huber"},
            {},
            "safe-step takes the proved curvature",
        ),
        (cp.Network((1, 1), "complex"), {"method": "safe-step"}, {}, "real and split-complex"),
        (cp.FormulaModel("rosenbrock"), {}, {}, "takes no data"),
    ],
)
def test_what_cannot_combine_is_refused_by_name(network, training, options, message):
    data, starts = cp.Dataset([1.0], [2.0]), network.initial_weights([0])
    length = {} if "steps" in options else {"epochs": 1}
    with pytest.raises(cp.InputError, match=message):
        cp.train(
            network, data, cp.Training(**training), eta=0.1, weights=starts, **options, **length
        )


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"weights": {"w": "L"}, "y": "w[2]"}, "2 is 2. It must be a whole number from 0 to 1"),
        ({"weights": {"w": "L"}, "y": "sum(i, w[i]*x[i])"}, "unknown array 'x'"),
        ({"weights": {"w": "L"}, "y": "sum(i, i*w[0])"}, r"Write sum\(i, count"),
        ({"weights": {"w": "L"}, "y": "w"}, "w has several entries"),
        ({"weights": {"w": "L/3"}, "y": "w[0]"}, "weights.w 'L/3'"),
        ({"weights": {"w": "L"}, "y": "z[0]*sign(w[0])"}, "y has no slope by any weight"),
        ({"weights": {"w": "L"}}, "give either y"),
        ({"name": "pi-sigma", "M": 200}, "400 weights in a formula is past the limit"),
        ({"name": "sigma-pi-sigma", "M": 60}, "past the limit"),
        ({"weights": {"w": "1"}, "E": "sum(i, 10**9, w[0])"}, "terms when written out"),
    ],
)
def test_a_wrong_model_is_told_its_place(model, message):
    with pytest.raises(cp.InputError, match=message):
        cp.FormulaModel(model, 2)


@pytest.mark.parametrize("name", ["relu", "t/(1 + abs(t)**2)", "abs(exp(t))", "sqrt(t**4)"])
def test_an_activation_that_is_not_holomorphic_is_refused(name):
    """On the real line, the last three equal functions that are."""
    with pytest.raises(cp.InputError, match=r" is not holomorphic.*split-complex"):
        cp.Network((1, 2, 1), "complex", name)


@pytest.mark.parametrize(
    ("formula", "slopes"),
    [
        ("sqrt(max(x, 0))", [0.0, 0.0, 1.0, 0.25]),
        ("sqrt(min(abs(x), 1))", [-1.0, np.nan, 1.0, 0.0]),
        (
            "where(x > 0, x*log(x), 0) + sqrt(where(x < 1, 0, x))",
            [0, 0, 1 - np.log(4), 1.25 + np.log(4)],
        ),
    ],
)
def test_an_infinite_slope_counts_only_on_a_branch_that_holds_the_weight(formula, slopes):
    net, start = cp.Network((4, 1), "real"), np.array([[-0.25, 0.0, 0.25, 4.0]])
    data, training = cp.Dataset(np.zeros((1, 4)), [0.0]), cp.Training(penalty={"formula": formula})
    with np.errstate(all="ignore"):
        (end,) = interpreting.on_arrays(net, data, training, start, 1.0, 1)
    np.testing.assert_allclose(start[0] - end, slopes, rtol=1e-14)
