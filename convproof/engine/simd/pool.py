"""Threads over runs. Kernels are serial and release the interpreter's lock.

Numba's own `parallel=True` aborts under concurrent callers or after a fork, so it is not used.
"""

import threading
import time
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

import numpy as np

from convproof.base.progress import Progress
from convproof.engine.kernel.feeder import Cursor
from convproof.engine.kernel.memory import Plan, Row, Work
from convproof.engine.simd.buffers import aligned_zeros
from convproof.engine.simd.load import fit

_SLICE = 0.02  # seconds in a kernel between looks at the outside world


class Worker:
    """One thread's memory and its place in the work."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.memory = aligned_zeros(int(plan.offsets[-1]), plan.lanes)
        self.memory[Row.RUN] = -1.0
        self.cursor = np.zeros(len(Cursor), np.int64)

    def done(self) -> float:
        """Runs finished, with the share made of those under way."""
        state = self.memory[: len(Row)]
        made = np.maximum(state[Row.STEP], 0.0) @ (state[Row.RUN] >= 0)
        return float(self.cursor[Cursor.FINISHED] + made / max(self.plan.steps, 1))


class Pool:
    """Trains all of `work`. Threads claim runs in small batches, so they finish together."""

    def __init__(
        self, kernel: Callable[..., int], plan: Plan, work: Work, threads: int, progress: Progress
    ) -> None:
        self.kernel, self.plan, self.work, self.progress = kernel, plan, work, progress
        self.runs, self.claimed = len(work.eta), 0
        each = fit(
            self.runs, threads
        )  # if few, they borrow lanes, and every thread takes its share
        self.block = each if each <= plan.few else plan.lanes
        self.workers = [Worker(plan) for _ in range(min(threads, fit(self.runs, self.block)))]
        self.lock, self.cancelled = threading.Lock(), False

    def run(self) -> None:
        """The calling thread works too. It alone reports progress, and sees Ctrl-C."""
        first, *others = self.workers
        with ThreadPoolExecutor(max(len(others), 1)) as executor:
            try:
                pending = {executor.submit(self._work, worker) for worker in others}
                self._work(first)
                while pending:
                    finished, pending = wait(pending, 0.1, FIRST_EXCEPTION)
                    for future in finished:
                        future.result()
                    self._report()
            finally:
                self.cancelled = True
        self._report()

    def _work(self, worker: Worker) -> None:
        cursor, plan = worker.cursor, self.plan
        # A low guess at the iterations in a slice, until one has been timed.
        budget = 1 + 8_000_000 // ((plan.samples + 3) * (self.work.starts.shape[1] + 100))
        while not self.cancelled:
            wants = cursor[Cursor.MORE] or not cursor[Cursor.BUSY]
            if wants and cursor[Cursor.NEXT] == cursor[Cursor.END]:
                self._claim(worker, blocks=int(budget // (plan.steps + 2)))
            if cursor[Cursor.NEXT] == cursor[Cursor.END] and not cursor[Cursor.BUSY]:
                return
            began = time.perf_counter()
            made = self.kernel(plan, self.work, worker.memory, cursor, budget)
            elapsed = max(time.perf_counter() - began, 1e-6)
            budget = 1 + int(min(made * _SLICE / elapsed, 4 * budget)) if made else budget
            if worker is self.workers[0]:
                self._report()

    def _claim(self, worker: Worker, blocks: int) -> None:
        with self.lock:
            share = (self.runs - self.claimed) // (self.block * len(self.workers))
            count = self.block * max(1, min(blocks, share))
            start, self.claimed = self.claimed, min(self.claimed + count, self.runs)
            more = self.claimed < self.runs and self.block == self.plan.lanes
            worker.cursor[: Cursor.BUSY] = start, self.claimed, more

    def _report(self) -> None:
        self.progress.update(sum(worker.done() for worker in self.workers), self.runs)
