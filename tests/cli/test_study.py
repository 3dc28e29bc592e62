import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import convproof as cp
from convproof.theory.ladder import Applied
from tests import studies
from tests.naive import Naive
from tests.problems import XOR, XOR_NET
from tests.shell import convproof
from tests.studies import SMALL, contents, write


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    out = tmp_path_factory.mktemp("demo")
    return convproof("demo", "--out", out), out


def test_the_demo_is_the_shipped_study():
    assert (
        Path(cp.__file__).parent / "study" / "xor.toml"
    ).read_bytes() == studies.XOR.read_bytes()


def test_the_report_opens_with_the_answer_and_the_ladder(demo):
    ended, out = demo
    report = (out / "report.md").read_text("utf-8")
    assert ended.code == 0
    assert "16,384 runs of 2,000 steps" in report.split("\n\n")[1]
    parts = [
        "![monotone]",
        "The paper's bound 1/c8 |",
        "The sharp bound 2/Λ |",
        "Edge:",
        "Fastest rate |",
    ]
    parts += ["H. Zhang", "## Monotone descent", "## Gradient decay", "## Constants"]
    parts += ["| Theorem M |", "**Theorem M** shows", 'builtin = "xor"']
    places = [report.index(part) for part in parts]
    assert places == sorted(places)
    assert "which is (A2); the median start |" in report
    assert "the squared length of each step" in report and "with 0 converged and" in report
    *lines, last = ended.out.splitlines()
    assert max(map(len, lines)) <= 100 and last.endswith(str(out / "report.html"))
    for name in ("curves", "monotone", "map"):
        assert (out / "figures" / f"{name}.png").read_bytes().startswith(b"\x89PNG")


def test_the_papers_experiment_is_monotone_and_ends_at_one(demo):
    runs = pd.read_csv(demo[1] / "runs.csv")
    theirs = runs[runs["eta"] == 0.1]
    assert len(theirs) == 256
    assert theirs["monotone"].all()
    np.testing.assert_allclose(theirs["error_end"], 1, rtol=0, atol=1e-12)
    assert not theirs["covered_sharp"].any()
    assert runs.loc[runs["covered_paper"] | runs["covered_sharp"], "monotone"].all()


def test_each_runs_bound_is_that_of_its_own_weights(demo):
    """For XOR, c8 = (2 + √3)(16·c2 + 16 + 16(3 + c2²)), from the corrected constants."""
    runs = pd.read_csv(demo[1] / "runs.csv").query("monotone")
    c8 = 16 * (2 + np.sqrt(3)) * (runs["c2"] + 4 + runs["c2"] ** 2)
    np.testing.assert_allclose(runs["eta_paper"], 1 / c8, rtol=1e-9)
    assert (runs["eta_paper"] <= 1 / c8).all()


def test_the_summary_counts_the_runs(demo):
    runs, summary = (pd.read_csv(demo[1] / name) for name in ("runs.csv", "summary.csv"))
    by_rate = runs.groupby("eta")
    for name in ("monotone", "covered_paper", "covered_sharp"):
        assert summary[name].tolist() == by_rate[name].sum().tolist()
    for column, prefix in (("outcome", ""), ("gradient_decay", "decay_")):
        for name, counts in pd.crosstab(runs["eta"], runs[column]).items():
            assert summary[prefix + name.replace("-", "_")].tolist() == counts.tolist()


def test_a_row_is_what_an_independent_trainer_gets(tmp_path):
    runs = cp.run_study(write(tmp_path)).runs
    for row in runs[runs["eta"] <= 0.5].itertuples():
        (start,) = XOR_NET.initial_weights([row.seed])
        errors = Naive.of(XOR_NET, XOR).descend(start, row.eta, 200)[1]
        rises = np.flatnonzero(np.diff(errors) > 1e-9)
        assert row.monotone == (len(rises) == 0)
        if row.monotone:
            assert row.error_end == pytest.approx(errors[-1], rel=1e-10)
        else:
            assert row.first_rise == rises[0]
    assert list(tmp_path.iterdir()) == [tmp_path / "study.toml"]


def test_a_covered_run_that_rises_is_reported_first(tmp_path, monkeypatch):
    true = Applied.eta
    monkeypatch.setattr(Applied, "eta", lambda self, runs: 1000 * true(self, runs))
    ended = convproof("run", write(tmp_path), "--out", tmp_path / "out")
    first = (tmp_path / "out" / "report.md").read_text("utf-8").split("\n\n")[1]
    assert ended.code == 1
    assert first.startswith("**The paper's bound 1/c8 is refuted on a prefix")
    assert "Ball arithmetic confirms" in first


@pytest.mark.parametrize(
    ("expect", "problem"),
    [
        ('holds = ["paper", "sharp"]\nedge = [0.1, 0.5]\nmonotone_up_to = 0.1', None),
        ("edge = [0.2, 0.5]", "it is between 0.1 and 0.5"),
        ("monotone_up_to = 0.5", "runs rose"),
        ("monotone_up_to = 1e-9", "none of 0 runs"),
    ],
)
def test_expectations(tmp_path, expect, problem):
    result = cp.run_study(write(tmp_path, f"{SMALL}[expect]\n{expect}"))
    assert bool(result) == (problem is None)
    assert (problem or "ok") in repr(result)


def test_a_theorem_that_covers_no_run_does_not_pass_as_holding(tmp_path):
    text = SMALL.replace("0.001, ", "") + '[expect]\nholds = ["paper"]'
    ended = convproof("run", write(tmp_path, text), "--out", tmp_path / "out", "--json")
    assert (ended.code, ended.json["ok"]) == (1, False)
    assert "it covers 0 runs" in ended.json["problems"][0]


def test_an_unbounded_activation_trains_and_gets_no_number(tmp_path):
    text = SMALL.replace("[3]", '[3]\nactivation = "identity"\noutput_activation = "identity"')
    ended = convproof("run", write(tmp_path, text), "--out", tmp_path / "out")
    runs = pd.read_csv(tmp_path / "out" / "runs.csv")
    assert ended.code == 0
    assert "not applicable" in ended.out
    assert runs["eta_paper"].isna().all()
    assert set(runs.loc[runs["eta"] == 3, "outcome"]) == {"non-finite"}
    assert not runs.loc[runs["eta"] == 3, "monotone"].any()


BAD = {
    "unknown key": (("steps", "stpes"), ["[sweep] stpes", "steps"]),
    "wrong type": (("seeds = 6", 'seeds = "many"'), ["[sweep] seeds", "many"]),
    "zero rate": (("0.001", "0"), ["[sweep] eta"]),
    "rate is not a number": (("0.001", "nan"), ["[sweep] eta"]),
    "no rates": (("eta = [0.001, 0.03, 0.1, 0.5, 3]", ""), ["eta is missing"]),
    "not TOML": (("[network]", "[network"), ["line 5"]),
    "NaN in the data": (('builtin = "xor"', 'file = "nan.csv"'), ["nan.csv", "line 3"]),
    "a short row": (('builtin = "xor"', 'file = "short.csv"'), ["short.csv", "line 3"]),
    "no such file": (('builtin = "xor"', 'file = "none.csv"'), ["none.csv"]),
    "complex data": (("[3]", '[3]\nkind = "real"'), ["[network]", "split-complex"]),
    "not arithmetic": (("[3]", "[3]\nactivation = \"__import__('os')\""), ["activation"]),
    "too many runs": (("seeds = 6", "seeds = 19_000_000"), ["limit"]),
    "later format": (("[data]", "format = 2\n[data]"), ["Upgrade"]),
    "unknown rung": (("[data]", '[expect]\nholds = ["sharpe"]\n[data]'), ["sharpe", "sharp"]),
    "foreign option": (("[data]", "[method]\ntau = 0.5\n[data]"), ["tau", "gradient-descent"]),
    "grid key": (("[data]", "[grid]\nhiden = [1, 2]\n[data]"), ["[grid]", "hidden"]),
    "grid value": (("[data]", "[grid]\ninit = [1, -1]\n[data]"), ["[grid]", "init"]),
}


@pytest.mark.parametrize(("change", "words"), BAD.values(), ids=BAD)
def test_bad_input_gets_one_message_and_changes_nothing(tmp_path, change, words):
    write(tmp_path, "x,y\n1,2\n3,nan\n5,6\n", "nan.csv")
    write(tmp_path, "x,z,y\n1,2,3\n3,4\n5,6,7\n", "short.csv")
    study = write(tmp_path, SMALL.replace(*change))
    before = contents(tmp_path)
    ended = convproof("run", study, "--out", tmp_path / "out")
    assert (ended.code, ended.out) == (2, "")
    assert ended.err.startswith("error: ")
    assert ended.err.count("\n") == 1
    assert [word for word in words if word not in ended.err] == []
    assert contents(tmp_path) == before
    assert not (tmp_path / "out").exists()


def test_a_file_that_it_did_not_write_is_never_replaced(tmp_path):
    study = write(tmp_path)
    write(tmp_path, "my notes", "report.md")
    before = contents(tmp_path)
    ended = convproof("run", study, "--out", tmp_path)
    assert ended.code == 2
    assert "report.md" in ended.err
    assert contents(tmp_path) == before


def test_help_imports_nothing_heavy():
    code = "import sys, convproof.cli; print({'numpy', 'sympy', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_a_rung_never_passes_a_rate_that_is_not_covered(tmp_path):
    text = SMALL.replace("0.001, 0.03, 0.1, 0.5, 3", "1e-6, 0.04").replace("200", "2000")
    result = cp.run_study(write(tmp_path, text.replace("[3]", "[3]\nbias = true")))
    slow, fast = (runs for _, runs in result.runs.groupby("eta"))
    passed = (slow["eta_sharp"] > 0.04).to_numpy() & ~fast["covered_sharp"].to_numpy()
    assert passed.any()
    assert (result.starts["eta_sharp"][passed] == 0.04).all()


def test_an_unknown_rung_is_refused_before_a_kernel_is_compiled(tmp_path, monkeypatch):
    monkeypatch.setenv("CONVPROOF_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("convproof.engine.simd.cache._LOADED", {})
    with pytest.raises(cp.InputError, match="sharpe"):
        cp.run_study(write(tmp_path, SMALL.replace(*BAD["unknown rung"][0])))
    assert not list(tmp_path.glob("cache/**/*.nbc"))
