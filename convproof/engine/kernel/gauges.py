"""Read off the tape the sizes that the rounding allowance and the test for saturation need."""

from convproof.engine.kernel.arithmetic import (
    Buffer,
    Number,
    maximum,
    per_sample,
    raise_peak,
    where,
)
from convproof.engine.kernel.memory import Bench, Gauge, Plan, Row
from convproof.engine.kernel.rounding import Scale
from convproof.engine.simd.jit import jitable

_STEEPNESS, _LOSS = Gauge.STEEPNESS.value, Gauge.LOSS.value


@jitable
def measure(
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
def measure_loss(plan: Plan, gauge: Buffer, steepness: Number, rounding: Number) -> None:
    first = 2 * len(plan.scales)
    gauge[first + _STEEPNESS] = raise_peak(gauge[first + _STEEPNESS], steepness)
    gauge[first + _LOSS] = raise_peak(gauge[first + _LOSS], rounding)
