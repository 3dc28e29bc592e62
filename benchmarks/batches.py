"""A peer's best batch: how many runs it trains in one call.

All runs at once can outgrow the processor's cache, and few leave its vectors empty.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks import peers
from benchmarks.timing import duration, race
from benchmarks.workloads import Workload
from convproof.base.checks import Floats

SIZES = (1, 4, 8, 16, 32, 64, 256, 1024, 16384)  # and all
_MIDDLING, _FAR = 32, 1.5  # runs, and a factor of time
_TRIAL_SHARE, _TRIAL_CALLS = 1 / 8, 16  # of the runs, and at most


@dataclass(frozen=True)
class Peer:
    """One way to train: `train` takes a batch's starts and rates, made by `array`."""

    form: str
    array: Callable[[Any], Any]
    train: Callable[[list[peers.Layer], Any], Any]

    def loop(self, load: Workload, batch: int, runs: int | None = None) -> Callable[..., Floats]:
        """A call that trains the first `runs`, batch by batch, at their own rates or others."""
        parts = [slice(i, i + batch) for i in range(0, runs or load.runs, batch)]
        starts = [peers.parameters(load, self.form, self.array, part) for part in parts]

        def cut(eta: Floats) -> list[Any]:
            return [self.array(eta[part]) for part in parts]

        def call(eta: Floats | None = None) -> Floats:
            results = list(map(self.train, starts, usual if eta is None else cut(eta)))
            return np.concatenate([np.asarray(result) for result in results])

        usual = cut(load.eta)
        return call

    def trial(self, load: Workload, batch: int) -> float:
        """Seconds per run, from a few calls."""
        runs = batch * min(_TRIAL_CALLS, math.ceil(_TRIAL_SHARE * load.runs / batch))
        (time,), _ = race([self.loop(load, batch, runs)], rounds=2)
        return time / runs


def sizes(runs: int) -> list[int]:
    """The batches to try, each evened out so that no last call is nearly empty."""
    return sorted({math.ceil(runs / math.ceil(runs / size)) for size in (*SIZES, runs)})


def best(load: Workload, ways: Iterable[tuple[Peer, int]]) -> tuple[Peer, int]:
    """The quickest of several peers, each with a batch."""
    return min(ways, key=lambda way: way[0].trial(load, way[1]))


def every(load: Workload, *candidates: Peer) -> list[tuple[Peer, int]]:
    """With each batch, but for those that trail far behind with a middling one."""
    middle = min(sizes(load.runs), key=lambda size: abs(size - _MIDDLING))
    times = [peer.trial(load, middle) if candidates[1:] else 1.0 for peer in candidates]
    close = [peer for peer, time in zip(candidates, times, strict=True) if time < _FAR * min(times)]
    return [(peer, batch) for peer in close for batch in sizes(load.runs)]


def with_batch(seconds: float, batch: int) -> str:
    return f"{duration(seconds)} ({batch:,})"
