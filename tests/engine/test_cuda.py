"""The GPU path. The simulator checks its results and no types, and the PTX compiler the reverse."""

import os
import pickle
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numba import typeof

import convproof as cp
from convproof.engine.planning import plan_for, work_for
from convproof.engine.train import make_job
from convproof.hooks import dot, sqrt
from tests.engine.cuda_cases import CASES, EVERYTHING, PARTS, train
from tests.problems import XOR
from tests.shell import convproof
from tests.study.sweeps import saved, study, sweep

# A gradient near zero is a difference of terms near 1, so its rounding is absolute.
CLOSE = {"rtol": 1e-10, "atol": 1e-14}
needs_extra = pytest.mark.skipif(not find_spec("numba_cuda"), reason="needs the extra cuda")


@pytest.fixture(scope="module", params=["simulator", "gpu"])
def on_device(request, tmp_path_factory):
    from convproof.engine.cuda.compiler import cuda

    if request.param == "gpu" and not cuda.is_available():
        pytest.skip("needs a GPU")
    results = tmp_path_factory.mktemp("cuda") / "results"
    subprocess.run(
        [sys.executable, "-W", "ignore::RuntimeWarning", "-m", "tests.engine.cuda_cases", results],
        env=os.environ | {"NUMBA_ENABLE_CUDASIM": str(int(request.param == "simulator"))},
        cwd=Path(__file__).parents[2],
        check=True,
    )
    return pickle.loads(results.read_bytes())


@needs_extra
@pytest.mark.parametrize("name", CASES)
def test_the_devices_agree(on_device, name):
    found, expected = on_device[name], train(name, "cpu")
    pd.testing.assert_frame_equal(found.table, expected.table, **CLOSE)
    np.testing.assert_allclose(found.weights, expected.weights, rtol=1e-10)
    if expected.history is not None:
        pd.testing.assert_frame_equal(found.history, expected.history, **CLOSE)


def test_the_cases_reach_what_they_are_named_for():
    table = pd.concat(train(name, "cpu").table for name in CASES)
    assert {"non-finite", "saturated", "descending"} <= set(table["outcome"])
    assert {"rise", "steps"} <= set(table["stop"])
    assert (table["error_evaluations"] > table["gradient_evaluations"]).any()


FORMULA = "logistic(t) + erf(t) + atan(sin(t)) + log(1 + t**2)*(2 + t**2)**(-1/3)"


def unit_step(d, at):
    return at.eta / sqrt(dot(d, d))


@needs_extra
@pytest.mark.parametrize(
    ("network", "method"),
    [
        (cp.Network((1, 3, 1), "complex"), cp.Training(EVERYTHING, **PARTS)),
        (
            cp.Network((1, 3, 1), activation=FORMULA),
            cp.CustomMethod(step=unit_step, search=cp.Backtracking()),
        ),
    ],
    ids=["formulas", "hooks"],
)
def test_every_rule_and_function_compiles_to_ptx(monkeypatch, network, method):
    from convproof.engine.cuda import compiler, grid

    card = SimpleNamespace(compute_capability=(9, 0))
    monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: card)
    job = make_job(network, XOR, method, steps=1, threads=1, device="cuda")
    plan = plan_for(job, job.layout_for(1))
    work = work_for(plan, np.zeros((1, 12)), np.ones(1))
    signature = tuple(map(typeof, [*grid.arguments(plan, work, grid.WARP, np.array), 1]))
    entry = job._gpu_kernel().py_func
    ptx, _ = compiler.cuda.compile_ptx(entry, signature, cc=card.compute_capability)
    assert ptx.count(".visible .entry") == 1
    assert "fma.rn.f64" in ptx
    assert ".extern .func" not in ptx  # nothing is left for a linker to find


@needs_extra
def test_without_a_gpu_the_message_says_so_and_cpu_results_do_not_stand_in(tmp_path, monkeypatch):
    monkeypatch.setattr("convproof.engine.cuda.compiler.cuda.is_available", lambda: False)
    sweep(tmp_path / "out" / "store", study().setting())
    ended = convproof("run", saved(tmp_path), "--out", tmp_path / "out", "--device", "cuda")
    assert (ended.code, ended.err.count("\n"), "no NVIDIA GPU" in ended.err) == (2, 1, True)
    assert (
        convproof("run", saved(tmp_path), "--out", tmp_path / "new", "--device", "cuda").code == 2
    )
    assert not (tmp_path / "new").exists()


def test_without_the_extra_the_message_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "numba_cuda", None)
    for name in ("", ".compiler", ".grid"):
        monkeypatch.delitem(sys.modules, f"convproof.engine.cuda{name}", raising=False)
    monkeypatch.delattr("convproof.engine.cuda", raising=False)
    with pytest.raises(cp.InputError, match="extra 'cuda'"):
        train("saturated", "cuda")
