"""`run` and `report`: nothing is lost to a kill or to Ctrl-C, and a folder explains itself."""

import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from convproof.engine.launch import Job
from convproof.study.file.spec import read_study
from convproof.study.sweep.tasks import Task
from tests.shell import convproof
from tests.study.sweeps import assert_as_trained_directly, chunk_files, saved, sweep

FORMAT_1 = Path(__file__).parent.parent / "study" / "format1"
posix = pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")

# The real command, with small chunks. It is killed while it writes the third.
KILLED = """
import os, pathlib, signal
from convproof.cli import main
from convproof.study.sweep.tasks import Task

Task.chunk_size = lambda *_: 16
write, count = pathlib.Path.write_bytes, iter(range(3))

def write_or_die(path, content):
    if next(count) < 2:
        return write(path, content)
    write(path, content[:1000])
    os.kill(os.getpid(), signal.SIGKILL)

pathlib.Path.write_bytes = write_or_die
main()
"""
INTERRUPTED = """
import hashlib, os, signal, sys, threading
from convproof.cli.terminal import progress_bar

signal.signal(signal.SIGINT, signal.default_int_handler)
with progress_bar("Busy"):
    threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
    {}
"""


@pytest.fixture
def no_training(monkeypatch):
    monkeypatch.setattr(Job, "_kernel", lambda *_: pytest.fail("something was trained"))


@pytest.fixture
def old(tmp_path):
    return Path(shutil.copytree(FORMAT_1, tmp_path / "old"))


def tables(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.csv")}


@posix
def test_a_killed_sweep_resumes_to_identical_tables(tmp_path, monkeypatch, request):
    study, out, whole = saved(tmp_path), tmp_path / "out", tmp_path / "whole"
    assert convproof("run", study, "--out", whole).code == 0
    killed = subprocess.run([sys.executable, "-c", KILLED, "run", study, "--out", out])
    assert killed.returncode == -signal.SIGKILL
    assert len(chunk_files(out)) == 2
    assert "no finished study" in convproof("report", out).err

    counts, run = [], Task.run
    monkeypatch.setattr(Task, "run", lambda t, eta, *a: counts.append(len(eta)) or run(t, eta, *a))
    assert convproof("run", study, "--out", out, "--threads", 2).code == 0
    assert sum(counts) == 72 - 32
    assert {"runs.csv", "summary.csv", "starts.csv"} <= tables(whole).keys()
    assert tables(out) == tables(whole)
    setting = read_study(study).setting()
    assert_as_trained_directly(sweep(out / "store", setting, read_only=True)[0], setting)

    # The store alone, in another place and without the study file, gives the same report.
    request.getfixturevalue("no_training")
    study.unlink()
    shutil.copytree(out / "store", tmp_path / "moved" / "store")
    assert convproof("report", tmp_path / "moved", "--json").json["runs"] == 72
    assert tables(tmp_path / "moved") == tables(whole)
    assert (tmp_path / "moved" / "report.md").read_bytes() == (whole / "report.md").read_bytes()


@posix
@pytest.mark.parametrize(
    "work",
    [
        "hashlib.pbkdf2_hmac('sha512', b'', b'', 2**31 - 1)",
        "type('Slow', (), {'__del__': lambda _: threading.Event().wait()})(); threading.Event().wait()",  # noqa: E501
    ],
    ids=["inside a C library", "swallowed by a destructor"],
)
def test_ctrl_c_ends_work_that_python_cannot_interrupt(work):
    command = [sys.executable, "-c", INTERRUPTED.format(work)]
    ended = subprocess.run(command, capture_output=True, timeout=60)
    assert (ended.returncode, ended.stderr) == (130, b"")


def test_a_store_of_format_1_gives_its_report_with_no_training(old, no_training):
    kept = pd.read_csv(old / "errors.csv")
    ended = convproof("report", old)
    assert ended.code == 0, ended.err
    pd.testing.assert_frame_equal(pd.read_csv(old / "runs.csv")[list(kept)], kept, check_exact=True)


def test_a_store_of_format_1_keeps_its_runs_beside_those_of_a_later_engine(old):
    before = {path: path.read_bytes() for path in chunk_files(old)}
    assert convproof("run", old / "study.toml", "--out", old).code == 0
    assert before and all(path.read_bytes() == content for path, content in before.items())
    kept = pd.read_csv(old / "errors.csv")
    pd.testing.assert_frame_equal(pd.read_csv(old / "runs.csv")[list(kept)], kept, rtol=1e-10)


def test_a_store_from_a_later_release_is_left_alone(old):
    index = old / "store" / "study.json"
    index.write_text(later := json.dumps({"format": 2}))
    for command in (["report", old], ["run", old / "study.toml", "--out", old]):
        ended = convproof(*command)
        assert (ended.code, "later release" in ended.err) == (2, True)
    assert index.read_text() == later


@pytest.mark.parametrize("part", ["study.json", "data/*", "cpu/runs/*/*"])
def test_report_refuses_a_damaged_store_and_writes_nothing(old, no_training, part):
    for path in (old / "store").glob(part):
        path.write_bytes(path.read_bytes()[:-9])
    ended = convproof("report", old)
    assert (ended.code, "damaged" in ended.err) == (2, True)
    assert not (old / "report.md").exists()


def test_report_of_a_folder_that_is_not_there_makes_none(tmp_path):
    assert convproof("report", tmp_path / "typo").code == 2
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("option", "message"),
    [(["--device", "gpu"], "cuda for an NVIDIA GPU"), ([], "was not written by convproof")],
)
def test_a_refused_run_trains_and_writes_nothing(tmp_path, no_training, option, message):
    study = saved(tmp_path)
    (tmp_path / "report.md").write_text("mine")
    ended = convproof("run", study, "--out", tmp_path, *option)
    assert (ended.code, message in ended.err) == (2, True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["report.md", "small.toml"]
