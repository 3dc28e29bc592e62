"""Threads of a GPU over runs, as `pool.py` sets the CPU's threads over them."""

import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from convproof.base.checks import Floats
from convproof.base.errors import InputError
from convproof.base.progress import Progress
from convproof.engine.cuda.compiler import cuda
from convproof.engine.kernel.feeder import Cursor
from convproof.engine.kernel.memory import Plan, Row, Work

WARP = 32
BLOCK = 64  # small, so that a few thousand runs reach every multiprocessor
_MOST_THREADS = 1 << 18  # about what the largest cards hold at once
_SLICE = 0.1  # seconds in a kernel between looks at the outside world


def arguments(plan: Plan, work: Work, threads: int, upload: Any) -> list[Any]:
    """The kernel's arguments up to its budget. Each thread has a stretch of the runs."""
    runs = len(work.eta)
    memory = np.zeros((plan.offsets[-1], threads))
    memory[Row.RUN] = -1.0
    cursors = np.zeros((len(Cursor), threads), np.int64)
    cursors[Cursor.NEXT] = np.minimum(np.arange(threads) * -(-runs // threads), runs)
    cursors[Cursor.END] = np.append(cursors[Cursor.NEXT, 1:], runs)
    values = *plan, *work, memory, cursors
    return [upload(value) if isinstance(value, np.ndarray) else value for value in values]


def require_gpu() -> None:
    if not cuda.is_available():
        raise InputError(
            "device is cuda, but no NVIDIA GPU with a working driver was found. "
            "See what nvidia-smi says, or use the device cpu."
        )


def run(
    build: Callable[[], Any],
    plan: Plan,
    work: Work,
    progress: Progress,
) -> None:
    """Train all of `work`, in launches short enough for Ctrl-C and for a display's watchdog."""
    require_gpu()
    kernel = build()
    if not kernel.overloads:
        progress.say("Compiling a GPU kernel for this kind of network and method")
    runs, threads = len(work.eta), _count_threads(plan, work)
    *values, memory, cursors = arguments(plan, work, threads, _upload)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*under-utilization")  # the runs are what they are
        launch = kernel[-(-threads // BLOCK), BLOCK]
    budget, finished = 1, 0
    while finished < runs:
        began = time.perf_counter()
        launch(*values, memory, cursors, budget)
        finished = int(cursors[Cursor.FINISHED.value].copy_to_host().sum())
        elapsed = max(time.perf_counter() - began, 1e-6)
        budget = 1 + int(min(budget * _SLICE / elapsed, 4 * budget))
        step, run = (memory[row.value].copy_to_host() for row in (Row.STEP, Row.RUN))
        made = np.maximum(step, 0.0) @ (run >= 0)
        progress.update(finished + made / max(plan.steps, 1), runs)
    done = Work(*values[len(plan) :])
    for name in ("results", "finals", "history"):
        if getattr(work, name).size:
            getattr(done, name).copy_to_host(getattr(work, name))


def _upload(array: Floats) -> Any:
    """An empty array goes as a slice of one element, since a driver may refuse zero bytes."""
    if array.size:
        return cuda.to_device(array)
    return cuda.to_device(np.zeros((1,) * array.ndim, array.dtype))[:0]


def _count_threads(plan: Plan, work: Work) -> int:
    """Whole warps, so that every row of the memory is aligned, and as many as there is room for."""
    free = cuda.current_context().get_memory_info().free
    room = min(0.8 * free - plan.table.nbytes - sum(array.nbytes for array in work), 2**31)
    fitting = int(room // (8 * WARP * plan.offsets[-1]))
    if fitting < 1:
        raise InputError(
            f"these runs do not fit in the GPU's {free / 1e6:,.0f} MB of free memory. "
            "Use fewer runs in one call, a smaller network, or the device cpu."
        )
    return WARP * min(fitting, -(-len(work.eta) // WARP), _MOST_THREADS // WARP)
