"""The shuffled order of the samples on each lane, in the rows of the bench's `order`.

Runs with one seed that are in one epoch share their order, as those of a sweep mostly do. If all
lanes share it, it is drawn for the first lane alone, and each sample is loaded once for all.
"""

from convproof.base.checks import Floats
from convproof.engine.kernel.memory import ORDER, Plan, Row, Work
from convproof.engine.simd.jit import jitable
from convproof.model import batches

jitable(batches.mix)
jitable(batches.shuffle)


@jitable
def draw_orders(plan: Plan, work: Work, memory: Floats) -> None:
    seed, epoch, count = 0, 0, 0  # of the last lane that differed from the one before, and of such
    rows = memory[plan.offsets[ORDER] :]
    for lane in range(memory.shape[1]):
        if memory[Row.RUN, lane] >= 0.0:
            own = work.order_seeds[int(memory[Row.RUN, lane])], int(memory[Row.STEP, lane])
            count += not count or own != (seed, epoch)
            seed, epoch = own
    rows[plan.samples, 0] = count > 1
    if count == 1:
        batches.shuffle(rows[:, 0], plan.samples, seed, epoch)
    for lane in range(memory.shape[1] if count > 1 else 0):
        if memory[Row.RUN, lane] >= 0.0:
            seed = work.order_seeds[int(memory[Row.RUN, lane])]
            batches.shuffle(rows[:, lane], plan.samples, seed, int(memory[Row.STEP, lane]))


@jitable
def has_own_orders(plan: Plan, memory: Floats) -> bool:
    """Whether the lanes take the samples in different orders."""
    return plan.shuffles and memory[plan.offsets[ORDER] + plan.samples, 0] > 0.0
