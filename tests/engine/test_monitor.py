import numpy as np
import pytest

import convproof as cp
from tests.naive import Naive
from tests.problems import XOR, XOR_NET, random_data

LINE = cp.Network((1, 1), "real", output_activation="identity")  # E = (w - d)²/2 for the input 1


def one(net, data, eta, start, steps, **options):
    return cp.train(net, data, eta=eta, weights=start, steps=steps, **options).table.iloc[0]


@pytest.mark.parametrize("eta", [0.05, 0.25, 0.4])
@pytest.mark.parametrize("seed", range(4))
def test_every_column_against_a_recorded_run(eta, seed):
    net = cp.Network((2, 3, 4, 2), bias=True)
    data, (start,) = random_data(net, 6, seed), net.initial_weights([seed])
    naive = Naive.of(net, data)
    path, errors, gradients = naive.descend(start, eta, 20)
    norms, changes = np.linalg.norm(gradients, axis=1), np.diff(errors)
    row = one(
        net,
        data,
        eta,
        start,
        20,
        tolerance=np.median(norms) * 1.001,
        target_error=errors[3] * 1.000001,
    )

    rises = np.flatnonzero(changes > 0)
    assert (row.monotone, row.rises) == (len(rises) == 0, len(rises))
    assert row.isna().first_rise if row.monotone else row.first_rise == rises[0]
    assert row.tolerance_step == np.argmax(norms < np.median(norms) * 1.001)
    assert row.target_step == np.argmax(errors <= errors[3] * 1.000001)
    matrices = [[m[:, :-1] for m in naive.matrices(w)] for w in path]
    sizes = {
        "c2": [max(np.linalg.norm(m[2].real), np.linalg.norm(m[2].imag)) for m in matrices],
        "V": [np.linalg.norm(m[2]) for m in matrices],
        "Vinf": [np.linalg.norm(m[2], axis=0).max() for m in matrices],
        "V2": [np.linalg.norm(m[1]) for m in matrices],
    }
    want = {name: max(values) for name, values in sizes.items()}
    end = rises[0] + 2 if len(rises) else None
    want |= {f"{name}_to_rise": max(values[:end]) for name, values in sizes.items()}
    promised = eta * norms[:-1] ** 2
    want |= {
        "largest_rise": max(0, changes.max()),
        "gradient_least": norms.min(),
        "curvature": np.max((changes + promised) / (eta * promised)),
        "armijo_least": np.min(-changes / promised),
        "drift": np.linalg.norm(path[20] - path[18]),
        "V_growth": max(sizes["V"]) / max(sizes["V"][:19]),
    }
    assert row[list(want)].to_dict() == pytest.approx(want, rel=1e-6)


@pytest.mark.parametrize(
    ("net", "samples", "scale"),
    [
        (XOR_NET, 1, 0.5),
        (XOR_NET, 2, 3.0),
        (cp.Network((2, 4, 4, 1), "real", "tanh", "identity", True), 2, 0.5),
        (cp.Network((300, 2, 1), "real"), 3, 0.1),
        (cp.Network((1, 2, 1), "real", "1e4*(logistic(t/1000)-0.5)", "identity"), 1, 0.5),
    ],
)
def test_rounding_at_an_exact_fit_is_not_a_rise(net, samples, scale):
    inputs = random_data(net, samples).inputs
    (teacher,) = net.initial_weights([999], scale)
    data = cp.Dataset(inputs, cp.predict(net, teacher, inputs))
    starts = teacher + net.initial_weights(range(32), 1e-9)
    runs = cp.train(net, data, eta=0.005, weights=starts, steps=20_000, history=100)
    assert runs.table["monotone"].all()


def test_rounding_at_a_floor_is_not_a_rise():
    runs = cp.train(
        XOR_NET, XOR, eta=0.02, weights=XOR_NET.initial_weights(range(64)), steps=2000, history=1
    )
    assert (
        runs.history.groupby("run")["error"].diff() > 0
    ).any()  # so a plain comparison would flag
    assert runs.table["monotone"].all()


@pytest.mark.parametrize(
    ("layers", "scale", "penalty"),
    [((4, *[32] * 20, 1), 0.5, 0.0), ((4, 8, 8, 1), 1e6, 100.0)],
    ids=["deep", "weights blow up"],
)
def test_large_row_sums_excuse_no_plain_rise(layers, scale, penalty):
    net = cp.Network(layers, "real")
    data, starts = random_data(net, 8), net.initial_weights(range(8), scale)
    method = cp.GradientDescent(penalty=penalty)
    table = cp.train(net, data, method, eta=0.1, weights=starts, steps=1).table
    errors = np.array([Naive.of(net, data, penalty).descend(w, 0.1, 1)[1] for w in starts])
    rose = errors[:, 1] > errors[:, 0]
    assert rose.any()
    assert list(table["monotone"]) == list(~rose)


def test_a_true_rise_of_a_tiny_error_is_seen():
    row = one(LINE, cp.Dataset([1.0], [0.0]), 2.001, [1e-100], 3)
    assert row.first_rise == 0
    assert row.largest_rise < 1e-200


@pytest.mark.parametrize(
    ("eta", "start", "steps", "outcome", "decay"),
    [
        (0.5, 1.0, 100, "converged", "holds"),
        (0.5, 1.0, 2, "descending", "too-early"),
        (1e-30, 1.0, 100, "descending", "too-early"),  # too slow to move at all
        (2.0, 1.0, 100, "oscillating", "breaks"),  # a cycle of equal errors
        (2.1, 1.0, 100, "oscillating", "breaks"),
        (10.0, 1.0, 1000, "non-finite", "breaks"),
        (1e300, 1.0, 1, "non-finite", "breaks"),
        (0.5, 1e200, 5, "non-finite", "breaks"),
    ],
)
def test_outcomes_on_a_parabola(eta, start, steps, outcome, decay):
    row = one(LINE, cp.Dataset([1.0], [0.0]), eta, [start], steps)
    assert (row.outcome, row.gradient_decay) == (outcome, decay)
    assert row.monotone == (eta <= 2 and outcome != "non-finite")


def test_an_early_rise_does_not_make_a_descending_run_oscillate():
    table = cp.train(
        XOR_NET,
        XOR,
        eta=0.38,
        weights=XOR_NET.initial_weights(range(64)),
        steps=200,
        tolerance=1e-100,
    ).table
    early = table[table["rises"].between(1, 3) & (table["first_rise"] < 20)]
    assert len(early) > 5
    assert "oscillating" not in set(early["outcome"])


def test_weights_that_overflow_behind_a_bounded_output_are_not_monotone():
    net = cp.Network((1, 1), "real")
    row = one(net, cp.Dataset([100.0], [0.9]), 1e308, [0.0], 5)
    assert (row.outcome, row.monotone) == ("non-finite", False)


def test_saturation_is_not_success():
    net, data = cp.Network((1, 1, 1), "real"), cp.Dataset([1.0, 2.0], [0.2, 0.5])
    flat_output, flat_hidden, fine = [1.0, 50.0], [50.0, 0.1], [0.5, 0.5]
    table = cp.train(net, data, eta=0.1, weights=[flat_output, flat_hidden], steps=2000).table
    assert (table["gradient_end"] < 1e-6).all()
    assert list(table["outcome"]) == ["saturated"] * 2
    assert "holds" not in set(table["weights_settle"])
    assert one(net, cp.Dataset([1.0], [0.2]), 0.1, fine, 2000).outcome == "converged"


def test_the_logistic_function_far_out_is_saturated_and_finite():
    net = cp.Network((2, 3, 2), activation="logistic")
    starts = net.initial_weights(range(8)) * np.repeat([1e5, 1], 6)
    runs = cp.train(net, random_data(net, 10), eta=0.05, weights=starts, steps=20_000)
    assert np.isfinite(runs.weights).all()
    assert set(runs.table["outcome"]) <= {"saturated", "descending"}


@pytest.mark.parametrize(
    ("stop", "eta", "column", "after"),
    [
        ("rise", 0.6, "first_rise", 1),
        ("tolerance", 0.1, "tolerance_step", 0),
        ("target", 0.1, "target_step", 0),
    ],
)
def test_stopping_early(stop, eta, column, after):
    options = {
        "eta": eta,
        "weights": XOR_NET.initial_weights(range(20)),
        "steps": 500,
        "target_error": 1.01,
    }
    whole, cut = (cp.train(XOR_NET, XOR, **options, stop=s).table for s in ((), stop))
    stopped = whole[column].notna()
    assert stopped.sum() > 15
    assert (cut["steps"][stopped] == whole[column][stopped] + after).all()
    assert set(cut["stop"][stopped]) == {stop}
    assert "breaks" not in set(cut["gradient_decay"])


def test_weights_that_decay_through_underflow_raise_no_alarm():
    data, starts = cp.Dataset(XOR.inputs, 0 * XOR.targets), XOR_NET.initial_weights(range(8))
    method = cp.GradientDescent(penalty=10)
    runs = cp.train(XOR_NET, data, method, eta=0.01, weights=starts, steps=4000, threads=1)
    assert runs.table["monotone"].all()
    assert (runs.table["curvature"] < 20).all()
    assert abs(runs.weights).max() < 1e-300
    assert np.float64(3e-308) / 16 > 0  # the caller's arithmetic is as it was
