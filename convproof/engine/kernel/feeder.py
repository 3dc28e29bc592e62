"""The loop that feeds runs to the lanes. A lane whose run ends takes the next one at once."""

from collections.abc import Callable
from enum import IntEnum

from convproof.base.checks import Floats
from convproof.engine.kernel import monitor
from convproof.engine.kernel.arithmetic import anywhere, where, zero_like
from convproof.engine.kernel.memory import (
    BASE,
    WEIGHTS,
    Bench,
    Integers,
    Plan,
    Row,
    Stepping,
    Work,
)
from convproof.engine.kernel.repeats import skip_repeats
from convproof.engine.simd.jit import jitable
from convproof.engine.simd.references import reference

_LOOK_EVERY = 16  # iterations, for runs at a fixed point
HISTORY = Row.STEP.value, Row.SPENT.value, Row.ERROR.value, Row.GRADIENT.value


class Cursor(IntEnum):
    """One thread's place in the work."""

    NEXT = 0  # its runs from NEXT up to END have not begun
    END = 1
    MORE = 2  # 1 while the caller may have further runs
    BUSY = 3  # runs on the lanes
    FINISHED = 4


@jitable
def advance(
    evaluate: Callable[..., None],
    rules: Stepping,
    bench: Bench,
    plan: Plan,
    work: Work,
    memory: Floats,
    cursor: Integers,
    budget: int,
) -> int:
    """Make up to `budget` iterations, and return how many. All state stays in the arguments.

    Returns early when a lane is idle and the caller has more runs, or when no run is left.
    """
    zero = zero_like(bench.total[0])
    orders, ended = reference(plan), True
    for made in range(budget):
        if ended and not _refill(plan, bench, work, memory, cursor):
            return made
        evaluate(orders, memory, -1, False)
        rules.iterate(evaluate, orders, rules, plan, bench, work, memory, zero)
        if plan.every > 0:
            _record(plan, work, memory)
        if plan.skips and made % _LOOK_EVERY == 0:
            skip_repeats(plan, bench)
        ended = anywhere((bench.state[Row.STOP] > 0.0) & (bench.state[Row.RUN] >= 0.0))
        if ended:
            monitor.conclude(plan, bench, zero)
            _collect(plan, work, memory, cursor)
    return budget


@jitable
def _refill(plan: Plan, bench: Bench, work: Work, memory: Floats, cursor: Integers) -> bool:
    """Start runs on the idle lanes, and say whether to go on."""
    idle = bench.state[Row.RUN] < 0.0
    for row in range(len(bench.opening)):
        bench.opening[row] = where(idle, work.blank[row], bench.opening[row])
    for lane in range(memory.shape[1]):
        if memory[Row.RUN, lane] >= 0.0:
            continue
        run = cursor[Cursor.NEXT]
        if run == cursor[Cursor.END]:
            return bool(cursor[Cursor.BUSY] > 0 and not cursor[Cursor.MORE])
        for i in range(work.starts.shape[1]):
            memory[plan.offsets[WEIGHTS] + i, lane] = work.starts[run, i]
        memory[Row.RUN, lane], memory[Row.ETA, lane] = run, work.eta[run]
        cursor[Cursor.NEXT] += 1
        cursor[Cursor.BUSY] += 1
    return True


@jitable
def _collect(plan: Plan, work: Work, memory: Floats, cursor: Integers) -> None:
    for lane in range(memory.shape[1]):
        run = int(memory[Row.RUN, lane])
        if run >= 0 and memory[Row.STOP, lane] > 0.0:
            for i in range(len(work.kept)):
                work.results[i, run] = memory[work.kept[i], lane]
            for i in range(work.finals.shape[1]):
                work.finals[run, i] = memory[plan.offsets[BASE] + i, lane]
            memory[Row.RUN, lane] = -1.0
            cursor[Cursor.BUSY] -= 1
            cursor[Cursor.FINISHED] += 1


@jitable
def _record(plan: Plan, work: Work, memory: Floats) -> None:
    """Write over the next point of the history until it is due, so that the last step stays."""
    for lane in range(memory.shape[1]):
        run = int(memory[Row.RUN, lane])
        if run >= 0:
            point = (int(memory[Row.STEP, lane]) + plan.every - 1) // plan.every
            for i in range(len(HISTORY)):
                work.history[run, point, i] = memory[HISTORY[i], lane]
            if point * plan.every == memory[Row.STEP, lane] or memory[Row.STOP, lane] > 0.0:
                square = 0.0
                for row in range(plan.offsets[BASE], plan.offsets[BASE] + plan.lengths[BASE]):
                    square += memory[row, lane] * memory[row, lane]
                work.history[run, point, len(HISTORY)] = square
