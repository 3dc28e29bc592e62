"""Whole jobs, small and large, from the shell and from Python, on two cores.

    python -m benchmarks.commands [--against FOLDER] [WORD ...]

FOLDER is another checkout. Each job then runs there too, in turns, and the table has the ratios.
With words, only the rows that hold one of them are timed. Each checkout is copied and compiled to
bytecode first, and has its own studies and kernels. Each job starts in an empty folder.
"""

import argparse
import compileall
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.timing import Table, cores, duration, markdown

ROOT = Path(__file__).parent.parent
ROUNDS, LONG = 3, 4.0  # a time is the least of so many, or the only one if it takes seconds
XOR, CERTIFY = "studies/xor.toml", "certify studies/xor.toml --eta 0.1 --seed 0"
WRONG = ["wrong-threshold", "wrong-c0", "wrong-c4", "wrong-c8", "sharp-plus-10", "sharp-plus-1"]
TABLE = 'data = { file = "table.csv" }\nnetwork = { hidden = 8, bias = true }\n'
LARGE = {
    "grid.toml": """
        data = { builtin = "channel" }
        network = { hidden = 2 }
        grid = { hidden = [2, 4, 8], samples = [8, 16, 32, 64], input_scale = [0.5, 1, 2] }
        sweep = { eta = { from = 1e-5, to = 0.5, count = 24 }, seeds = 16, steps = 300 }
    """,
    "table.toml": TABLE + "sweep = { eta = { from = 1e-5, to = 0.1, count = 17 }, seeds = 64 }",
    "penalty.toml": TABLE + "method = { penalty = 40.0 }\nsweep = { eta = [1e-3], seeds = 1 }",
}


@dataclass(frozen=True)
class Job:
    """`call` does the same from Python. `before` is a command that leaves what this one needs."""

    command: str = ""
    call: str = ""
    label: str = ""
    before: str = ""
    cold: bool = False  # whether it is always timed with an empty kernel cache too

    @property
    def name(self) -> str:
        return self.label or f"`{self.command}`"


JOBS = [
    Job("--help", cold=True),
    Job(f"run {XOR}", f"cp.run_study('{XOR}', new())", cold=True),
    Job("demo"),
    Job("report out", before=f"run {XOR} --out out"),
    Job(f"bound {XOR} --c2 1", cold=True),
    Job(f"edges {XOR}", f"cp.study_edges('{XOR}')", cold=True),
    Job(CERTIFY, f"cp.certify('{XOR}', eta=0.1, seed=0)", cold=True),
    Job("verify xor-eta0.1-seed0.json", before=f"{CERTIFY} --out ."),
    Job(
        call=f"[cp.certify('{XOR}', eta=0.1, seed=k) for k in range(100)]",
        label="`certify`: the paper's experiment, 100 seeds",
    ),
    *(
        Job(f"check {path}", f"cp.check('{path}')" * ("c4" in path), cold="c4" in path)
        for path in (f"studies/claims/{name}.toml" for name in WRONG)
    ),
    Job("check zhang2009-corrected"),
    Job("check sharp"),
    Job("audit"),
    Job("pick small.csv", "cp.pick('small.csv')", "`pick`: 40 rows of 2 inputs"),
    Job("run grid.toml", "cp.run_study('grid.toml', new())", "`run`: 36 settings, 13,824 runs"),
    Job("edges table.toml", "cp.study_edges('table.toml')", "`edges`: 64 starts, 400 rows"),
    Job(
        "check sharp --study table.toml --trials 2000",
        "cp.check('sharp', 'table.toml', trials=2000)",
        "`check sharp`: 2,000 trials on 400 rows",
    ),
    Job(
        "certify penalty.toml --eta 0.001 --seed 0",
        "cp.certify('penalty.toml', eta=0.001, seed=0)",
        "`certify`: 400 rows, with a penalty",
    ),
    Job("pick table.csv", "cp.pick('table.csv')", "`pick`: 400 rows of 6 inputs"),
]

# Imports and the loading of kernels are left out: a small study has run in the process already.
_PYTHON = """
import gc, sys, tempfile, time
import convproof as cp

new = lambda: tempfile.mkdtemp(dir=".")
for name in cp.__all__:
    getattr(cp, name)
cp.run_study("first.toml", new())
gc.collect()
times = []
while len(times) < 3 and sum(times) < 1:
    began = time.perf_counter()
    eval(sys.argv[1])
    times.append(time.perf_counter() - began)
print(min(times))
"""
_FIRST = 'data = { builtin = "xor" }\nnetwork = { hidden = 3 }\nsweep = { eta = [0.1], seeds = 2 }'


def _write_inputs(folder: Path) -> None:
    rng = np.random.default_rng(0)
    for name, rows, inputs in (("small.csv", 40, 2), ("table.csv", 400, 6)):
        x = rng.normal(size=(rows, inputs))
        y = 0.7 * np.tanh(x @ rng.normal(size=inputs) / 2) + 0.05 * rng.normal(size=rows)
        np.savetxt(folder / name, np.column_stack([x, y]), delimiter=",")
    for name, text in (LARGE | {"first.toml": _FIRST}).items():
        (folder / name).write_text(text, "utf-8")


class Checkout:
    def __init__(self, source: Path, home: Path) -> None:
        self.home, self.inputs, self.kernels = home, home / "inputs", home / "kernels"
        shutil.copytree(source / "convproof", home / "convproof")
        compileall.compile_dir(home / "convproof", quiet=1)
        shutil.copytree(source / "studies", self.inputs / "studies")
        _write_inputs(self.inputs)

    def cold(self, job: Job) -> float:
        with tempfile.TemporaryDirectory(dir=self.home) as empty:
            seconds = self._time(job.before, _command(job.command), Path(empty))[0]
            shutil.copytree(empty, self.kernels, dirs_exist_ok=True)
        return seconds

    def warm(self, job: Job) -> float:
        return self._settled(job.before, _command(job.command))[0]

    def python(self, job: Job) -> float:
        return float(self._settled("", ["-c", _PYTHON, job.call])[1])

    def _settled(self, before: str, arguments: list[str]) -> tuple[float, str]:
        """A run that had to compile does not count."""
        known = {*self.kernels.glob("convproof_*")}
        result = self._time(before, arguments, self.kernels)
        compiled = {*self.kernels.glob("convproof_*")} != known
        return self._time(before, arguments, self.kernels) if compiled else result

    def _time(self, before: str, arguments: list[str], kernels: Path) -> tuple[float, str]:
        with tempfile.TemporaryDirectory(dir=self.home) as folder:
            shutil.copytree(self.inputs, folder, dirs_exist_ok=True)
            if before:
                self._run(_command(before), folder, self.kernels)
            began = time.perf_counter()
            printed = self._run(arguments, folder, kernels)
            return time.perf_counter() - began, printed

    def _run(self, arguments: list[str], folder: str, kernels: Path) -> str:
        ended = subprocess.run(
            [sys.executable, *arguments],
            cwd=folder,
            env=os.environ | {"PYTHONPATH": str(self.home), "CONVPROOF_CACHE": str(kernels)},
            capture_output=True,
            text=True,
        )
        if ended.returncode not in (0, 1) or "Traceback" in ended.stderr:
            raise RuntimeError(ended.stderr)
        return ended.stdout


def _command(words: str) -> list[str]:
    return ["-m", "convproof", *words.split()]


def _cell(calls: Sequence[Callable[[], float]], rounds: int) -> str:
    """The least time of each, in turns, and the first over the second."""
    times = [[call() for call in calls]]
    while len(times) < rounds and max(times[0]) < LONG * len(calls):
        times.append([call() for call in calls])
    ours, *theirs = np.min(times, axis=0)
    return duration(ours) + "".join(f" / {duration(x)} = {ours / x:.2f}" for x in theirs)


def commands(against: Path | None = None, words: Sequence[str] = ()) -> Table:
    table = [["Job", "Shell, empty kernel cache", "Shell, warm", "Python, warm"]]
    with cores(2), tempfile.TemporaryDirectory() as folder:
        sources = filter(None, (ROOT, against))
        checkouts = [Checkout(x, Path(folder, str(k))) for k, x in enumerate(sources)]
        for job in (x for x in JOBS if not words or any(word in x.name for word in words)):
            columns = (
                (Checkout.cold, job.command and (job.cold or against), 1),
                (Checkout.warm, job.command, ROUNDS),
                (Checkout.python, job.call, 1),
            )
            cells = [
                _cell([partial(timer, each, job) for each in checkouts], rounds) if wanted else "–"
                for timer, wanted, rounds in columns
            ]
            table.append([job.name, *cells])
            print(*table[-1], sep=" | ", file=sys.stderr, flush=True)
    return table


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=Path, metavar="FOLDER", help="another checkout")
    parser.add_argument("words", nargs="*", metavar="WORD")
    options = parser.parse_args()
    print(markdown(commands(options.against, options.words)))
