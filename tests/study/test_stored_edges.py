"""What the edges command keeps, and what it shares with a study's run."""

import shutil
import threading
from pathlib import Path

import pandas as pd
import pytest

import convproof as cp
from convproof.study.analysis.edges import EdgeFinder
from convproof.study.sweep import tasks
from convproof.study.sweep.store import Store
from convproof.study.sweep.tasks import Task
from tests.problems import XOR, XOR_NET
from tests.study.sweeps import Listener, saved

FORMAT_1 = Path(__file__).parent / "samples" / "format1"


@pytest.fixture
def work(monkeypatch):
    """The number of starts in each scan and in each refinement."""
    counts = {"scan": [], "refine": []}

    def counted(name, real):
        def call(finder, starts, *rest):
            counts[name].append(len(starts))
            return real(finder, starts, *rest)

        return call

    for name in counts:
        monkeypatch.setattr(EdgeFinder, name, counted(name, getattr(EdgeFinder, name)))
    return counts


def totals(work):
    return sum(work["scan"]), sum(work["refine"])


def assert_as_found_directly(table, eta=(0.01, 0.1, 0.9), **options):
    starts = XOR_NET.initial_weights(table["seed"])
    direct = cp.find_edges(XOR_NET, XOR, eta=eta, weights=starts, steps=30, **options)
    pd.testing.assert_frame_equal(direct, table.drop(columns=["setting", "seed"]), check_exact=True)


def test_one_more_seed_costs_one_start_and_a_new_precision_no_scan(tmp_path, work):
    cp.study_edges(saved(tmp_path, seeds=5), tmp_path / "o")
    more = cp.study_edges(saved(tmp_path, seeds=6), tmp_path / "o")
    assert totals(work) == (6, 6)
    rough = cp.study_edges(saved(tmp_path, seeds=6, more="[edge]\nprecision = 0.1"), tmp_path / "o")
    assert totals(work) == (6, 12)
    assert_as_found_directly(more)
    assert_as_found_directly(rough, precision=0.1)


@pytest.mark.parametrize("stop_at", [10, 36], ids=["scanning", "refining"])
def test_an_interrupted_search_repeats_nothing(tmp_path, monkeypatch, work, stop_at):
    class Interrupt(cp.Progress):
        def update(self, done, total):
            if done >= stop_at:
                raise KeyboardInterrupt

    monkeypatch.setattr(Task, "chunk_size", lambda *_: 6)
    with pytest.raises(KeyboardInterrupt):
        cp.study_edges(saved(tmp_path), tmp_path / "o", progress=Interrupt())
    assert sum(totals(work)) == stop_at
    table = cp.study_edges(saved(tmp_path), tmp_path / "o", progress=(listener := Listener()))
    assert totals(work) == (24, 24)
    assert listener.counts == sorted(listener.counts)
    assert listener.counts[-1] == (48, 48)
    assert_as_found_directly(table)


def test_slow_starts_are_stored_a_few_at_a_time(tmp_path, monkeypatch, work):
    monkeypatch.setattr(tasks, "monotonic", lambda: 0.03 * sum(totals(work)))
    monkeypatch.setattr(tasks, "_CHUNK_NUMBERS", 4000)
    cp.study_edges(saved(tmp_path, seeds=600), tmp_path / "o", threads=1)
    assert [max(sizes[1:]) for sizes in work.values()] == [96, 96]


def test_the_command_and_a_study_reuse_each_other(tmp_path, work):
    cp.study_edges(saved(tmp_path, seeds=3), tmp_path / "o")
    cp.run_study(saved(tmp_path, seeds=5, more="[edge]"), tmp_path / "o")
    assert totals(work) == (3, 5)
    table = cp.study_edges(saved(tmp_path, seeds=6), tmp_path / "o")
    assert totals(work) == (4, 6)
    assert_as_found_directly(table)


def test_a_start_with_only_some_rates_swept_is_scanned(tmp_path, work):
    cp.run_study(saved(tmp_path, seeds=2, eta="[0.01, 0.9]"), tmp_path / "o")
    table = cp.study_edges(saved(tmp_path, seeds=2), tmp_path / "o")
    assert totals(work) == (2, 2)
    assert_as_found_directly(table)


def test_the_edges_of_format_1_are_found_again(tmp_path):
    old = shutil.copytree(FORMAT_1, tmp_path / "old")
    expected = pd.read_csv(old / "old-edges.csv")
    pd.testing.assert_frame_equal(cp.study_edges(old / "study.toml", old), expected)


def test_a_later_store_is_left_alone(tmp_path):
    (store := tmp_path / "o" / "store").mkdir(parents=True)
    (store / "study.json").write_text('{"format": 2}')
    with pytest.raises(cp.InputError, match="later release"):
        cp.study_edges(saved(tmp_path), tmp_path / "o")
    assert [path.name for path in store.iterdir()] == ["study.json"]


def test_the_command_waits_for_the_store(tmp_path, work):
    waiting = threading.Event()

    class Waiter(cp.Progress):
        def say(self, message):
            if message.startswith("Waiting"):
                waiting.set()

    arguments = saved(tmp_path, seeds=2), tmp_path / "o"
    thread = threading.Thread(target=lambda: cp.study_edges(*arguments, progress=Waiter()))
    with Store(tmp_path / "o" / "store").locked():
        thread.start()
        assert waiting.wait(60)
        assert totals(work) == (0, 0)
    thread.join()
    assert totals(work) == (2, 2)
