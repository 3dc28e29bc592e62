"""`cp.train`, with its monitor on, beside the peers. Times are per network and step."""

import math
import sys
from dataclasses import replace
from functools import cache, partial
from statistics import median
from typing import NamedTuple

import numpy as np
from numba import njit

from benchmarks import drawn, peers, workloads
from benchmarks.batches import with_batch
from benchmarks.timing import Table, cores, duration, race
from benchmarks.workloads import Workload
from convproof.base.checks import Floats
from convproof.engine.simd import elementary  # noqa: F401  (it gives tanh its meaning on vectors)
from convproof.engine.simd.buffers import aligned_zeros, view
from convproof.engine.simd.lanes import fma
from convproof.engine.simd.vectors import WIDTH

HEADER = ["Workload", "convproof", "JAX (batch)", "PyTorch (batch)", "Lead"]
_LOOPS, _TILE = 2_000_000, 4  # registers
tiles_at = view(_TILE)
_CALM = 0.5  # the least share of runs whose errors can be compared
_CONTENDS = 2  # PyTorch trains in full unless its trial took this many times as long as JAX's


@njit
def _multiply_adds(memory: Floats) -> None:
    tiles = tiles_at(memory, 0, 3)
    a, b, c = tiles[0], tiles[1], tiles[2]
    for _ in range(_LOOPS):
        a, b, c = fma(a, 0.5, 1.0), fma(b, 0.5, 1.0), fma(c, 0.5, 1.0)
    tiles[0], tiles[1], tiles[2] = a, b, c


@njit(error_model="numpy")
def _tanhs(memory: Floats) -> None:
    tiles = tiles_at(memory, 0, 16)
    for i in range(_LOOPS):
        tiles[i % 16] = math.tanh(tiles[i % 16] + 0.3)


@cache
def unit_costs() -> tuple[float, float]:
    """Seconds for one multiply-add and for one tanh, in loops that do nothing else."""
    memory = aligned_zeros(64)
    (adds, tanhs), _ = race([partial(_multiply_adds, memory), partial(_tanhs, memory)])
    return adds / (3 * _LOOPS * _TILE * WIDTH), tanhs / (_LOOPS * _TILE * WIDTH)


class Times(NamedTuple):
    """Seconds per run and step, with the peers' best batches. PyTorch lacks some methods."""

    ours: float
    peers: list[tuple[float, int]]

    @property
    def lead(self) -> float:
        return min(self.peers)[0] / self.ours

    def cells(self) -> list[str]:
        theirs = [with_batch(*peer) for peer in self.peers]
        return [duration(self.ours), *[*theirs, "–"][:2], f"{self.lead:.{1 + (self.lead < 10)}f}×"]


def measure(load: Workload, compiled: bool = False) -> Times:
    """It is an error if the peers' final errors differ from ours."""
    from benchmarks import jax_peer, torch_peer

    ways, trailing, count = [jax_peer.best(load, *peers.forms(load))], [], load.runs * load.steps
    if load.method.name in torch_peer.METHODS:
        peer, batch, trial = torch_peer.best(load, ways[0][1], compiled)
        if compiled or trial * load.steps < _CONTENDS * ways[0][0].trial(load, ways[0][1]):
            ways.append((peer, batch))
        else:
            trailing.append((trial, batch))
    others = [peer.loop(load, batch) for peer, batch in ways]
    (ours, *theirs), (errors, *results) = race([load.train, *others], rounds=3)
    _compare(load, errors, results)
    raced = [(time / count, batch) for time, (_, batch) in zip(theirs, ways, strict=True)]
    times = Times(ours / count, raced + trailing)
    print(load, *times.cells(), sep=" | ", file=sys.stderr, flush=True)
    return times


def _compare(load: Workload, errors: Floats, theirs: list[Floats]) -> None:
    """A run can be chaotic, which shows when its start and inputs are moved by a few last bits.

    The start alone would not do: at a minimum Adam has forgotten it, and bursts from rounding.
    If most runs are chaotic, they are compared with JAX's after a tenth of their steps.
    """
    from benchmarks import jax_peer

    calm = np.isclose(load.train(nudge=1 + 2.0**-48), errors, rtol=1e-9, atol=1e-16)
    for result in theirs:
        np.testing.assert_allclose(result[calm], errors[calm], 1e-8, 1e-15, err_msg=str(load))
    if calm.mean() < _CALM:
        assert load.steps >= 10, f"{load} is chaotic"
        shorter = replace(load, steps=load.steps // 10)
        peer, batch = jax_peer.best(shorter, *peers.forms(shorter))
        _compare(shorter, shorter.train(), [peer.loop(shorter, batch)()])


def floor(load: Workload) -> float:
    """The seconds that a step's multiply-adds and tanh values would take alone."""
    add, tanh = unit_costs()
    network = load.network
    layers = [
        (network.activation, sum(network.hidden)),
        (network.output_activation, network.layers[-1]),
    ]
    tanhs = sum(units for f, units in layers if f.text == "tanh")
    passes = 2 if load.method.batches else 1  # the monitor makes one of its own
    return passes * (add * load.multiply_adds + tanh * tanhs * load.samples * network.parts)


def against_peers(loads: list[Workload], compiled: bool = False, floors: bool = False) -> Table:
    table = [[*HEADER, *["Floor"] * floors]]
    for load in loads:
        table.append(
            [str(load), *measure(load, compiled).cells(), *[duration(floor(load))] * floors]
        )
    return table


def on_drawn(seed: int) -> Table:
    """From the least lead to the largest, after a row with the median."""
    timed = sorted(
        ((measure(load), load) for load in drawn.workloads(seed)), key=lambda x: x[0].lead
    )
    middle = median(times.lead for times, _ in timed)
    rows = [[str(load), *times.cells()] for times, load in timed]
    return [HEADER, [f"**The median of {len(rows)}**", "", "", "", f"**{middle:.1f}×**"], *rows]


def threads() -> Table:
    table = [["Workload", "One thread", "Two threads", "Ratio"]]
    with cores(2):
        for base in workloads.HEADLINE:
            load = replace(base, runs=4 * base.runs)
            (one, two), _ = race([partial(load.train, 1), partial(load.train, 2)])
            table.append([str(load), duration(one), duration(two), f"{one / two:.2f}×"])
    return table
