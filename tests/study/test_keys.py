"""Stored results are found again, and only by the training and the engine that made them."""

import json

import pytest

import convproof as cp
from convproof.engine import REVISION
from convproof.study.sweep.tasks import Task
from tests.study.sweeps import chunk_files, saved, study

FORMAT_1 = {  # as the release of format 1 worked them out
    'name = "gradient-descent"': "e343eaa5e0a69de55ef2a0d422074264",
    'name = "momentum"\ntau = 0\npenalty = 1': "0f417daaf7fea2e4949b10edd438b8d6",
    'name = "conjugate-gradient"\nbeta = "hs"': "149785b5e77c759054f7f81bebcf9491",
    'name = "armijo-conjugate-gradient"\ndelta = 1': "494fadcbc7773ac3cc96cf298675daea",
    'name = "safe-step"\npenalty = 0.01': "3ed5f845f72a2cf2ecf4064ea15c2ddc",
}


def key(method):
    return Task.of(study(more=f"[method]\n{method}").setting()).key()


@pytest.mark.parametrize(("method", "expected"), FORMAT_1.items())
def test_the_methods_of_format_1_keep_their_keys(method, expected):
    assert key(method) == expected


def test_a_key_follows_the_formulas_and_not_their_names():
    assert key('name = "heavy-ball"') == key('options.k = 0.9\nd = "k*last(d) - g"')
    assert key('name = "heavy-ball"') != key('name = "heavy-ball"\nd = "b*last(d) - 2*g"')


def test_a_later_engine_trains_again_and_still_reports_the_old_results(tmp_path, monkeypatch):
    path, out = saved(tmp_path, seeds=2), tmp_path / "o"
    runs = cp.run_study(path, out).runs
    assert json.loads((out / "store/study.json").read_text())["revision"] == REVISION
    before = len(chunk_files(out / "store"))
    monkeypatch.setattr("convproof.study.sweep.store.REVISION", REVISION + 1)
    assert cp.rebuild_report(out).runs.equals(runs)
    cp.run_study(path, out)
    assert json.loads((out / "store/study.json").read_text())["revision"] == REVISION + 1
    assert len(chunk_files(out / "store")) == 2 * before > 0
