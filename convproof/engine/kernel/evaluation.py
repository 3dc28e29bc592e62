"""The error and gradient over all samples or a batch, tile by tile.

The samples are cut into at most WIDTH groups. Each group is summed in order, and then the groups
are. Every layout keeps that order, whatever its tiles, so no result depends on the layout. There
are several groups only so that a run can borrow a lane for each: see `lending.py`.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from convproof.base.checks import Floats
from convproof.engine.kernel.arithmetic import (
    Buffer,
    Number,
    add_product,
    anywhere,
    minimum,
    tile_size,
    zero_like,
)
from convproof.engine.kernel.backprop import Wiring, first_input
from convproof.engine.kernel.gauges import measure, measure_loss
from convproof.engine.kernel.lending import are_few, join_lanes, lend_lanes
from convproof.engine.kernel.memory import ORDER, SIGNAL, SLOPE, Bench, Gauge, Plan
from convproof.engine.kernel.orders import has_own_orders
from convproof.engine.kernel.penalty import add_decay, add_terms
from convproof.engine.kernel.samples import gather, spread
from convproof.engine.simd.buffers import floats_from, lanes_from, sums_in
from convproof.engine.simd.jit import jitable
from convproof.engine.simd.moves import rows_of
from convproof.engine.simd.references import reference
from convproof.engine.simd.vectors import WIDTH

_PENALTY = Gauge.PENALTY.value


class Tiling(NamedTuple):
    """Constants of a compiled kernel."""

    lay_out: Callable[..., Bench]
    tape: Callable[..., Buffer]  # a `view`
    lanes: int  # as in the plan
    direct: bool  # see `Arrangement`
    join: Callable[..., Buffer]  # `beside` if so, and otherwise `itself`
    whole: bool  # all samples, and not the batch that starts at `first`
    online: bool  # a batch is one sample


@jitable
def evaluate(net: Wiring, tiling: Tiling, plan: Plan, memory: Floats, first: int) -> None:
    """Fill the bench's `total` and `gradient` for its `weights`, penalty included."""
    bench = reference(tiling.lay_out(memory, plan.offsets, plan.lengths))
    zero = zero_like(bench.total[0])
    for i in range(len(bench.gauge) if tiling.whole and plan.measures else 0):
        bench.gauge[i] = zero
    begin = 0 if tiling.whole else first
    end = plan.samples if tiling.whole else min(first + plan.batch, plan.samples)
    may_lend = tiling.whole and tiling.lanes == WIDTH and not tiling.direct
    lends, start, lane, total = may_lend and are_few(plan, memory), begin, -1, zero
    while start < end:  # over the groups or, where lanes are lent, over the runs
        if lends:
            lane = lend_lanes(plan, bench, memory, lane)
            if lane < 0:
                total = bench.total[0]
                break
        stop = min(start + plan.group, end) if tiling.whole else end
        opens = start == begin and not lends
        sums = bench.gradient if opens else bench.partial
        twice = _add_group(
            net, tiling, plan, bench, memory, sums, (start, stop, end if lends else stop), lends
        )
        if lends:
            join_lanes(plan, bench, memory, lane, twice)
        else:
            start, total = stop, total + twice
            for i in range(0 if opens else len(bench.gradient)):
                bench.gradient[i] = bench.gradient[i] + sums[i]
    share = 1.0 if tiling.whole else (end - begin) / plan.samples
    rounding = finish(net, plan, bench, total, share)
    if net.has_term and tiling.whole:
        bench.gauge[2 * len(plan.scales) + _PENALTY] = rounding


@jitable
def _add_group(
    net: Wiring,
    tiling: Tiling,
    plan: Plan,
    bench: Bench,
    memory: Floats,
    sums: Buffer,
    span: tuple[int, int, int],
    lends: bool,
) -> Number:
    """Add the gradient of the samples from `start` up to `stop`, and return twice their loss.

    Where lanes are lent, each has a group of its own, and the last of those ends at `end`.
    """
    (start, stop, end), lanes = span, tiling.lanes
    signal = tiling.tape(memory, plan.offsets[SIGNAL] * lanes, plan.tape)
    slope = tiling.tape(memory, plan.offsets[SLOPE] * lanes, plan.tape)
    order = floats_from(memory, plan.offsets[ORDER] * lanes, plan.lengths[ORDER] * lanes)
    w, gauge = (bench.proposal, bench.partial_gauge) if lends else (bench.weights, bench.gauge)
    weight, step = first_input(net.layers, net.parts) - 1, tile_size(signal) * WIDTH // lanes
    columns = weight + 1 + net.parts * net.layers[0]
    copied = weight + 1 if tiling.direct else columns
    stride = lanes if plan.shuffles and not tiling.whole else 0
    own_orders = not (tiling.whole or tiling.direct) and has_own_orders(plan, memory)
    is_laid = anywhere(lanes_from(signal, weight, 1)[0] > 0.0)
    stays = tiling.whole and plan.samples <= min(step, plan.group) and not plan.batch and is_laid
    measures = tiling.whole and plan.measures  # a batch leaves the gauges as all samples set them
    twice = zero = zero_like(bench.total[0])
    while start < stop:
        rows = rows_of(plan.table, columns, start, end - 1, order, stride, signal, zero)
        if stays:  # the only tile is still on the tape
            pass
        elif lanes < WIDTH or lends or own_orders:
            gather(plan, memory, signal, (start, end), (columns, weight), tiling)
        else:
            spread(rows, signal, end - start, (copied, weight), lanes)
        tape = tiling.join(signal, rows)
        net.forward(net, w, tape, slope, zero)
        if measures:
            measure(plan, bench, gauge, signal, slope, columns, net.parts)
        losses = net.backward(net, w, sums_in(sums, start == span[0]), tape, slope, zero)
        twice = add_product(twice, losses, signal[weight])
        if net.has_loss and measures:
            measure_loss(plan, gauge, slope[weight], slope[weight + 1])
        start = stop if tiling.online else start + step
    return twice


@jitable
def finish(net: Wiring, plan: Plan, bench: Bench, twice: Number, share: float) -> Number:
    """Halve `twice` to the error, add `share` of the penalty, and give its rounding."""
    error, w, gradient = 0.5 * twice, bench.weights, bench.gradient
    if plan.penalty > 0.0:
        error = add_decay(share * plan.penalty, w, gradient, error)
    rounding = zero = zero_like(error)
    if net.has_term:
        added, rounding = add_terms(net, plan.members, share, w, gradient, bench.scratch, zero)
        error = error + added
    if net.errs:
        bench.total[0] = minimum(error, math.inf)  # a tile's padding could make that NaN
    return rounding
