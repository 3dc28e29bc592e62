"""How everything is timed: the best of several calls, after one that compiles."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

Table = list[list[str]]  # the header, then the rows
CORES = sorted(os.sched_getaffinity(0))


@contextmanager
def cores(count: int) -> Iterator[None]:
    """Pin this thread, and those that it starts, to so many cores."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, CORES[-count:])
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def race(calls: Sequence[Callable[[], Any]], rounds: int = 5) -> tuple[list[float], list[Any]]:
    """Each call's least time and its result. They take turns, so that drift hits all alike."""
    results = [call() for call in calls]
    times = [[seconds(call) for call in calls] for _ in range(rounds)]
    return [min(column) for column in zip(*times, strict=True)], results


def seconds(call: Callable[[], Any]) -> float:
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def markdown(table: Table) -> str:
    header, *rows = table
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])


def duration(value: float) -> str:
    unit, size = next((u, s) for u, s in _UNITS if value >= s or u == "ns")
    return f"{float(f'{value / size:.3g}'):g} {unit}"


_UNITS = ("s", 1.0), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9)
