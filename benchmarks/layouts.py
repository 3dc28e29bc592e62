"""Fit the factors by which "auto" chooses a layout, and tell what its choices lose.

    python -m benchmarks.layouts [SEED ...]

Each drawn shape is timed in every arrangement that could serve it, with all lanes in use.
"""

import sys
import time
from dataclasses import replace
from unittest.mock import patch

import numpy as np
from scipy.optimize import nnls

import convproof as cp
from benchmarks import drawn
from benchmarks.workloads import Workload, every_step
from convproof.engine.simd import layouts, quickest
from convproof.engine.simd.layouts import Arrangement
from convproof.engine.simd.load import FACTORS, Counts, Load, cycles
from convproof.engine.train import make_job

_GIGAHERTZ = 4.0  # only the ratios matter
_WORK = 2e7  # cycles of one timing, by the model
Timed = tuple[Counts, float, int]  # an epoch's counts, its cycles, and the runs that make it


def _plain(load: Workload) -> Workload:
    """With few kinds of network, since each is a kernel."""
    kind = "real" if load.network.parts == 1 else "split-complex"
    network = cp.Network(load.network.layers, kind, "tanh", "identity", bias=True)
    batches = load.method.batches and {"size": load.method.batches.size}
    return replace(load, network=network, method=cp.Training(load.method.name, batches=batches))


@every_step
def _timed(work: Workload, load: Load, layout: Arrangement) -> Timed:
    whole, rest = quickest.counts(layout, load)
    work, steps = replace(work, runs=layout.lanes), 2 + int(_WORK / cycles(whole + rest))
    job = make_job(work.network, work.data, work.method, steps=steps, threads=1)
    starts, seconds = work.network.to_components(work.starts), []
    with patch.object(quickest, "choose", lambda *_: layout):
        for each in (job, replace(job, steps=0)) * 3:
            began = time.thread_time()
            each.run(starts, work.eta)
            seconds.append(time.thread_time() - began)
    return (
        whole + rest,
        (min(seconds[::2]) - min(seconds[1::2])) / steps * _GIGAHERTZ * 1e9,
        layout.lanes,
    )


def measure(seed: int) -> list[list[Timed]]:
    found = []
    for work in map(_plain, drawn.workloads(seed)):
        job = make_job(work.network, work.data, work.method, steps=0, threads=1)
        load = Load(work.network, work.method, len(job.fed.data))
        found.append([_timed(work, load, x) for x in layouts.arrangements("auto", load)])
    return found


def report(shapes: list[list[Timed]]) -> None:
    timings = [each for shape in shapes for each in shape]
    names = sorted({name for counts, _, _ in timings for name in counts})
    rows = np.array([[counts[name] / took for name in names] for counts, took, _ in timings])
    factors = nnls(rows, np.ones(len(rows)))[0]
    print("Fitted:", {name: float(f"{x:.2g}") for name, x in zip(names, factors, strict=True)})
    for title, used in ("Fitted", dict(zip(names, factors, strict=True))), ("Shipped", {}):
        with patch.dict(FACTORS, used):
            misses = [abs(cycles(counts) / took - 1) for counts, took, _ in timings]
            losses = [_loss(shape, runs) for shape in shapes for runs in (1, 3, 8, 20, 256)]
        print(
            f"{title}: four in five of {len(rows)} times are within {np.quantile(misses, 0.8):.0%}."
            f" A choice loses {np.mean(losses):.1%} on average, and at most {max(losses):.0%}."
        )


def _loss(shape: list[Timed], runs: int) -> float:
    pairs = [(cycles(x) * -(-runs // n), took * -(-runs // n)) for x, took, n in shape]
    return min(pairs)[1] / min(took for _, took in pairs) - 1


if __name__ == "__main__":
    report([shape for seed in sys.argv[1:] or range(30, 36) for shape in measure(int(seed))])
