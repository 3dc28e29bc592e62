import numpy as np
import pandas as pd
import pytest

import convproof as cp
from convproof.engine.launch import Job
from tests.problems import XOR, XOR_NET, random_data
from tests.shell import convproof
from tests.studies import SMALL, write

REAL = cp.Network((2, 5, 1), "real", bias=True)
PROBLEMS = {
    "xor": (XOR_NET, XOR, cp.GradientDescent(), 300),
    "xor with biases": (cp.Network((1, 3, 1), bias=True), XOR, cp.GradientDescent(), 40),
    "an exact fit": (REAL, random_data(REAL, 2), cp.GradientDescent(), 150),
    "a penalty": (REAL, random_data(REAL, 9), cp.GradientDescent(penalty=0.05), 20),
    "momentum": (XOR_NET, XOR, cp.Momentum(), 20),
}
RATES = np.geomspace(1e-4, 8, 30)


@pytest.mark.parametrize(("net", "data", "method", "count"), PROBLEMS.values(), ids=PROBLEMS)
def test_the_shortcuts_change_no_edge(net, data, method, count):
    starts = net.initial_weights(range(count))
    found = cp.find_edges(net, data, method, eta=RATES, weights=starts, steps=1500)

    def monotone(eta):
        runs = cp.train(net, data, method, eta=eta, weights=starts, steps=1500)
        return runs.table["monotone"].to_numpy()

    grid = np.array([monotone(eta) for eta in RATES]).T
    low, high = found["eta_edge_low"], found["eta_edge_high"]
    assert (high <= RATES[grid.argmin(axis=1)]).all()
    assert (low >= RATES[grid.argmin(axis=1) - 1]).all()
    assert (high <= 1.001 * low).all()
    assert monotone(low).all()
    assert not monotone(high).any()
    assert (found["gaps"] == (np.diff(grid.astype(int)) > 0).sum(axis=1)).all()
    assert (found["eta_last_monotone"] == np.maximum((grid * RATES).max(axis=1), low)).all()


def test_the_shortcuts_save_most_steps(monkeypatch):
    steps, run = [], Job.run
    monkeypatch.setattr(
        Job, "run", lambda job, w, eta, *a: steps.append(job.steps * len(w)) or run(job, w, eta, *a)
    )
    starts = XOR_NET.initial_weights(range(500))
    cp.find_edges(XOR_NET, XOR, eta=RATES, weights=starts, steps=2000)
    assert sum(steps) < 500 * len(RATES) * 2000 / 3


def test_an_edge_off_the_grid_stays_open():
    options = {"weights": XOR_NET.initial_weights([0]), "steps": 100}
    assert cp.find_edges(XOR_NET, XOR, eta=[0.01, 0.1], **options).iloc[0, :2].tolist() == [
        0.1,
        np.inf,
    ]
    assert cp.find_edges(XOR_NET, XOR, eta=[0.9], **options).iloc[0, :2].tolist() == [0, 0.9]


def test_the_command_and_a_study_give_the_same_edges(tmp_path):
    study = write(tmp_path, SMALL + "[edge]\nprecision = 0.01")
    ended = convproof("edges", study, "--out", tmp_path / "out", "--json")
    table = pd.read_csv(tmp_path / "out" / "edges.csv")
    pd.testing.assert_frame_equal(table, cp.run_study(study).starts[table.columns])
    low, high = ended.json["settings"][0]["eta_edge"]
    assert 0.3 < low < high <= 1.01 * low < 0.5


def test_a_rise_after_a_run_has_stopped_moves_no_edge(tmp_path):
    study = write(tmp_path, SMALL + 'target_error = 1.2\nstop = ["target"]\n[edge]')
    found, ends = cp.run_study(study).starts, {"target_error": 1.2, "stop": "target", "steps": 200}
    starts = XOR_NET.initial_weights(found["seed"])
    for end, monotone in (("eta_edge_low", True), ("eta_edge_high", False)):
        rows = np.isfinite(found[end])
        runs = cp.train(XOR_NET, XOR, eta=found[end][rows], weights=starts[rows], **ends)
        assert (runs.table["monotone"] == monotone).all()
        assert cp.study_edges(study)[end].equals(found[end])
