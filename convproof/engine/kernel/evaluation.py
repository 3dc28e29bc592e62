"""The error and gradient over all samples or a batch, tile by tile.

With a network on each lane, the samples are cut into at most WIDTH groups. Each group is summed in
order, and then the groups are. That order is the same if one network has all lanes, for a group
each: see `lending.py`. So a run's result does not depend on which of the two it gets.
"""

from collections.abc import Callable
from typing import NamedTuple

from convproof.base.checks import Floats
from convproof.engine.kernel.arithmetic import (
    Buffer,
    Number,
    anywhere,
    maximum,
    per_sample,
    raise_peak,
    tile_size,
    where,
    zero_like,
)
from convproof.engine.kernel.backprop import Wiring, first_input
from convproof.engine.kernel.lending import are_few, join_lanes, lend_lanes
from convproof.engine.kernel.memory import (
    ORDER,
    SIGNAL,
    SLOPE,
    Bench,
    Gauge,
    Plan,
    Row,
)
from convproof.engine.kernel.orders import has_own_orders
from convproof.engine.kernel.penalty import add_decay, add_terms
from convproof.engine.kernel.rounding import Scale
from convproof.engine.kernel.samples import gather, spread
from convproof.engine.simd.buffers import floats_from
from convproof.engine.simd.jit import jitable
from convproof.engine.simd.moves import rows_of
from convproof.engine.simd.references import reference
from convproof.engine.simd.vectors import WIDTH

_STEEPNESS, _LOSS, _PENALTY = Gauge.STEEPNESS.value, Gauge.LOSS.value, Gauge.PENALTY.value


class Tiling(NamedTuple):
    """Constants of a compiled kernel."""

    lay_out: Callable[..., Bench]
    tape: Callable[..., Buffer]  # a `view`
    lanes: int  # as in the plan
    direct: bool  # see `Arrangement`
    join: Callable[..., Buffer]  # `beside` if so, and otherwise `on_tape`
    whole: bool  # all samples, and not the batch that starts at `first`
    fresh: bool  # of one sample, whose gradient is stored, and not added to zeros
    sums: Callable[..., Buffer]  # `blank` if so, and otherwise `as_it_is`


@jitable
def evaluate(net: Wiring, tiling: Tiling, plan: Plan, memory: Floats, first: int) -> None:
    """Fill the bench's `total` and `gradient` for its `weights`, penalty included."""
    bench = reference(tiling.lay_out(memory, plan.offsets, plan.lengths))
    signal = tiling.tape(memory, plan.offsets[SIGNAL] * tiling.lanes, plan.tape)
    slope = tiling.tape(memory, plan.offsets[SLOPE] * tiling.lanes, plan.tape)
    zero, weight = zero_like(bench.total[0]), first_input(net.layers, net.parts) - 1
    columns = weight + 1 + net.parts * net.layers[0]
    copied = weight + 1 if tiling.direct else columns
    alone, lends = (
        tiling.lanes < WIDTH,
        tiling.whole and tiling.lanes == WIDTH and not tiling.direct,
    )
    by_sample = lends and are_few(plan, memory)
    own_orders = not (tiling.whole or tiling.direct) and has_own_orders(plan, memory)
    measures = tiling.whole and plan.measures  # a batch leaves the gauges as all samples set them
    for i in range(len(bench.gauge) if measures else 0):
        bench.gauge[i] = zero
    for i in range(0 if tiling.fresh else len(bench.gradient)):
        bench.gradient[i] = zero
    begin = 0 if tiling.whole else first
    end = plan.samples if tiling.whole else min(first + plan.batch, plan.samples)
    start, step, total, lane = begin, tile_size(signal) * WIDTH // tiling.lanes, zero, -1
    stays = tiling.whole and end <= step and not plan.batch and anywhere(signal[weight] > 0.0)
    order = floats_from(
        memory, plan.offsets[ORDER] * tiling.lanes, plan.lengths[ORDER] * tiling.lanes
    )
    stride = tiling.lanes if plan.shuffles and not tiling.whole else 0
    w, gauge = (bench.proposal, bench.partial_gauge) if by_sample else (bench.weights, bench.gauge)
    while start < end:  # over the groups or, by sample, over the runs
        if by_sample:
            lane = lend_lanes(plan, bench, memory, lane)
            if lane < 0:
                total = bench.total[0]
                break
        opening, squares = not by_sample and (start == begin or alone or not tiling.whole), zero
        stop = min(start + plan.group, end) if tiling.whole and not alone else end
        sums = bench.gradient if opening else bench.partial
        while start < stop:
            rows = rows_of(plan.table, columns, start, end - 1, order, stride, signal, zero)
            if stays:
                pass
            elif alone or by_sample or own_orders:
                gather(plan, memory, signal, (start, end), (columns, weight), tiling)
            else:
                spread(rows, signal, end - start, (copied, weight), tiling.lanes)
            tape = tiling.join(signal, rows)
            net.forward(net, w, tape, slope, zero)
            if measures:
                _measure(plan, bench, gauge, signal, slope, columns, net.parts)
            squares += net.backward(net, w, tiling.sums(sums), tape, slope, zero)
            if net.has_loss and measures:
                _measure_loss(plan, gauge, slope[weight], slope[weight + 1])
            start = end if tiling.fresh else start + step
        if by_sample:
            join_lanes(plan, bench, memory, lane, squares)
            start = begin
        else:
            total += squares
            for i in range(0 if opening else len(bench.gradient)):
                bench.gradient[i], sums[i] = bench.gradient[i] + sums[i], zero
    share = 1.0 if tiling.whole else (end - begin) / plan.samples
    rounding = finish(net, plan, bench, total, share)
    if net.has_term and tiling.whole:
        bench.gauge[2 * len(plan.scales) + _PENALTY] = rounding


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
        bench.total[0] = error
    return rounding


@jitable
def _measure(
    plan: Plan, bench: Bench, gauge: Buffer, signal: Buffer, slope: Buffer, first: int, span: int
) -> None:
    """Raise the gauges to what is on the tape, and note residuals that a flat output cannot cut.

    The first layer's outputs start at `first`, and each unit takes `span` places.
    """
    depth = len(plan.scales)
    if not depth:  # a formula model
        gauge[Gauge.OUTPUT] = raise_peak(gauge[Gauge.OUTPUT], slope[0])
    for layer in range(depth):
        end = first + span * plan.layers[layer + 1]
        if plan.scales[layer, Scale.MEASURED]:
            largest = steepest = per_sample(0.0, signal)
            for unit in range(first, end):
                largest = maximum(abs(signal[unit]), largest)
                steepest = maximum(abs(slope[unit]), steepest)
            gauge[2 * layer] = raise_peak(gauge[2 * layer], largest)
            gauge[2 * layer + 1] = raise_peak(gauge[2 * layer + 1], steepest)
        if layer == depth - 1 and plan.steps == 0:
            for unit in range(first, end):
                flat = abs(slope[unit]) < plan.scales[layer, Scale.FLAT]
                residual = where(flat, signal[unit] - signal[unit - first], 0.0)
                bench.state[Row.STUCK] = raise_peak(bench.state[Row.STUCK], residual)
        first = end


@jitable
def _measure_loss(plan: Plan, gauge: Buffer, steepness: Number, rounding: Number) -> None:
    first = 2 * len(plan.scales)
    gauge[first + _STEEPNESS] = raise_peak(gauge[first + _STEEPNESS], steepness)
    gauge[first + _LOSS] = raise_peak(gauge[first + _LOSS], rounding)
