"""While few lanes have a run, each of those borrows all lanes for its pass over the samples.

Its weights are copied to every lane, each lane sums one group of samples, and the groups are added
up in order on the run's own lane. All else, such as the monitor and the step, stays on that lane.
"""

from convproof.base.checks import Floats
from convproof.engine.kernel.arithmetic import Number, zero_like
from convproof.engine.kernel.memory import (
    GAUGE,
    GRADIENT,
    PARTIAL,
    PARTIAL_GAUGE,
    WEIGHTS,
    Bench,
    Plan,
    Row,
)
from convproof.engine.simd.jit import jitable
from convproof.engine.simd.vectors import WIDTH


@jitable
def are_few(plan: Plan, memory: Floats) -> bool:
    count = 0
    for lane in range(WIDTH if plan.few else 0):
        count += memory[Row.RUN, lane] >= 0.0
    return 0 < count <= plan.few


@jitable
def lend_lanes(plan: Plan, bench: Bench, memory: Floats, last: int) -> int:
    """Put the weights of the next run after lane `last` in `bench.proposal`. Its lane, or -1."""
    for lane in range(last + 1, WIDTH):
        if memory[Row.RUN, lane] >= 0.0:
            own = memory[plan.offsets[WEIGHTS] :, lane]
            for i in range(len(bench.proposal)):
                bench.proposal[i] = own[i]
            return lane
    return -1


@jitable
def join_lanes(plan: Plan, bench: Bench, memory: Floats, lane: int, twice: Number) -> None:
    """Move the sums and peaks over all lanes to that one. `twice` is twice each group's loss."""
    zero, size = zero_like(twice), len(bench.gradient)
    bench.partial[size] = twice
    groups, sums = memory[plan.offsets[PARTIAL] :], memory[plan.offsets[GRADIENT] :, lane]
    for row in range(size + 1):
        total = groups[row, 0]
        for group in range(1, WIDTH):
            total += groups[row, group]
        sums[row] = total
    groups, peaks = memory[plan.offsets[PARTIAL_GAUGE] :], memory[plan.offsets[GAUGE] :, lane]
    for row in range(len(bench.gauge) if plan.measures else 0):
        peak = 0.0
        for group in range(WIDTH):
            peak = max(peak, groups[row, group])
        peaks[row], bench.partial_gauge[row] = peak, zero
