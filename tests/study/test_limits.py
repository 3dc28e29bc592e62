"""A study's size: what is refused at once, and what is held in memory."""

import errno
import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import convproof as cp
from convproof.base import limits
from convproof.study.analysis import edges
from convproof.study.file import grid, shelf
from convproof.study.file.spec import parse_study
from convproof.study.sweep.tasks import Task
from tests.problems import XOR, XOR_NET
from tests.study.sweeps import study, text

MANY = "{ from = 1e-4, to = 1, count = 100000 }"
SETTINGS = "[grid]\ninit = { from = 0.1, to = 1, count = 10000 }\n"
CHANNELS = text(eta="[1e-4, 0.1]", seeds=2, steps=2).replace(
    '"xor"', '"channel"\nsamples = {samples}\nheld_out = 0.25'
)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"eta": MANY, "seeds": 1, "more": SETTINGS}, "1,000,000,000 runs is past"),
        ({"seeds": list(range(1000)), "more": SETTINGS}, "30,000,000 runs is past"),
        ({"more": "[grid]\nseeds = { from = 1000, to = 1e6, count = 9000 }"}, "runs is past"),
        ({"eta": MANY, "more": "[[method]]\n" * 10_000}, "21,600,000 runs or more is past"),
        ({"more": f"{SETTINGS}[certify]\neta = {MANY}"}, "8,000,000,000 runs to certify"),
        ({"more": f"[certify]\neta = [{MANY}, 2]"}, "100,001 rates is past"),
        ({"more": f"{SETTINGS}steps = [1, 2]"}, "20,000 settings is past"),
    ],
    ids=["rates", "seeds", "varied seeds", "methods", "proofs", "rates of proofs", "settings"],
)
def test_too_much_is_refused_before_any_setting_is_made(monkeypatch, options, message):
    monkeypatch.delattr(grid.Grid, "points")
    with pytest.raises(cp.InputError, match=message):
        study(**options)


few = st.lists(st.integers(1, 3), min_size=1, max_size=3)


@settings(max_examples=30)
@given(few, few, st.lists(st.integers(1, 3) | st.just([4, 7]), max_size=3), few)
def test_the_limit_falls_exactly_at_the_number_of_runs(eta, own, seeds, taus):
    more = f'[[method]]\n[[method]]\nname = "momentum"\neta = {own}\n'
    more += f"[grid]\ntau = {[tau / 10 for tau in taus]}\n" + f"seeds = {seeds}" * bool(seeds)
    runs = study(eta=eta, more=more).runs
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(limits, "RUNS", runs)
        study(eta=eta, more=more)
        patch.setattr(limits, "RUNS", runs - 1)
        with pytest.raises(cp.InputError, match=f"{runs} runs is past"):
            study(eta=eta, more=more)


def test_no_chunk_is_past_the_limit_of_a_call():
    wide = parse_study(text().replace("[3]", "[400000]"), "s.toml").setting()
    assert 0 < Task.of(wide).chunk_size(256, "cpu", None) * 2 * wide.network.size <= limits.STORED


def test_the_rates_of_one_start_are_scanned_in_parts(monkeypatch):
    options = {"eta": np.geomspace(0.2, 1, 50), "weights": XOR_NET.initial_weights([0, 1])}
    whole, sizes, real = (
        cp.find_edges(XOR_NET, XOR, steps=30, **options),
        [],
        edges.EdgeFinder.monotone,
    )
    monkeypatch.setattr(edges, "_BLOCK_NUMBERS", 20 * 12)
    monkeypatch.setattr(
        edges.EdgeFinder, "monotone", lambda f, w, *a: sizes.append(len(w)) or real(f, w, *a)
    )
    assert cp.find_edges(XOR_NET, XOR, steps=30, **options).equals(whole)
    assert max(sizes) == 20


def channels(count, samples=40):
    source = CHANNELS.format(samples=samples) + f"[grid]\ndata.seed = {list(range(count))}"
    return parse_study(source.replace("[3]", "[3]\nbias = true"), "s.toml")


def test_data_on_disk_gives_the_same_runs_and_keys(monkeypatch):
    resident = channels(4)
    monkeypatch.setattr(shelf, "_RESIDENT", 0)
    shelved = channels(4)
    assert [type(s.data.train) is cp.Dataset for s in shelved.settings] == [True] + 3 * [False]
    assert cp.run_study(shelved).runs.equals(cp.run_study(resident).runs)
    for ours, theirs in zip(shelved.settings, resident.settings, strict=True):
        sent = pickle.loads(pickle.dumps(Task.of(ours)))
        assert sent.key() == Task.of(ours).key() == Task.of(theirs).key()
        assert not ours.data.held_out.inputs.flags.writeable


def test_a_full_temporary_folder_is_named(monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(shelf, "_RESIDENT", 0)
    monkeypatch.setattr(np, "save", full)
    with pytest.raises(cp.InputError, match="set TMPDIR"):
        channels(2)


def test_a_finished_study_and_its_rebuilt_report_hold_few_data_sets(tmp_path, monkeypatch):
    monkeypatch.setattr(shelf, "_RESIDENT", 0)
    monkeypatch.setattr("convproof.api.run.study_files", lambda *_: {})
    cp.run_study(channels(2))  # compiles
    tracemalloc.start()
    try:
        result = cp.run_study(channels(6, samples=4000), tmp_path)
        rebuilt = cp.rebuild_report(tmp_path)
        arrays = tracemalloc.DomainFilter(True, np.lib.tracemalloc_domain)
        held = sum(
            trace.size for trace in tracemalloc.take_snapshot().filter_traces([arrays]).traces
        )
    finally:
        tracemalloc.stop()
    data = result.study.settings[0].data
    one = sum(part.inputs.nbytes + part.targets.nbytes for part in (data.train, data.held_out))
    assert 2 * one < held < 2 * 2.5 * one  # each has its first data set, and the last that it read
    assert rebuilt.summary.equals(result.summary)
