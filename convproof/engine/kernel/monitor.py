"""The verdicts that accumulate during a run, so that memory does not grow with its steps.

Every update is masked, and a branch only skips work that would change no lane. So a run's record
does not depend on its neighbours.
"""

import math

from convproof.engine.kernel.arithmetic import (
    Mask,
    Number,
    add_up,
    anywhere,
    maximum,
    minimum,
    product,
    where,
)
from convproof.engine.kernel.descent_proof import extend_proof
from convproof.engine.kernel.memory import Bench, Plan, Row, Size, Stop
from convproof.engine.kernel.rounding import allowance, least_allowance
from convproof.engine.simd.jit import jitable

_INNER = Size.INNER.value


@jitable
def observe(
    plan: Plan,
    bench: Bench,
    accepted: Mask,
    error: Number,
    gradient: Number,
    zero: Number,
) -> None:
    """Record the point `bench.weights` on the lanes that accept it. `gradient` is ‖∇E‖² there."""
    s = bench.state
    _measure_weights(plan, bench, zero)
    for i in range(len(bench.sizes)):
        bench.peaks[i] = where(accepted, maximum(bench.peaks[i], bench.sizes[i]), bench.peaks[i])

    n, promised = s[Row.STEP] + 1.0, -s[Row.LENGTH] * s[Row.SLOPE]
    move = s[Row.LENGTH] * (s[Row.LENGTH] * s[Row.DIRECTION])
    broken = accepted & ~(error + gradient + move < math.inf)
    if len(plan.accuracy):
        extend_proof(plan, bench, accepted, broken, move, zero)
    stepped = accepted & (n > 0.0)
    change = error - s[Row.ERROR]
    # The full allowance costs a pass over the weights. Its cheap part clears most steps.
    most = change - least_allowance(plan, s[Row.ERROR])
    curved = stepped & (most + promised > s[Row.CURVATURE] * move)
    weak = stepped & (-most < s[Row.ARMIJO] * promised)
    if anywhere((curved | weak | broken | (stepped & (most > 0.0))) & (s[Row.RUN] >= 0.0)):
        excess = change - allowance(plan, bench.base, bench.last_gauge, s[Row.ERROR], zero)
        curvature = maximum((excess + promised) / move, s[Row.CURVATURE])
        s[Row.CURVATURE] = where(curved, curvature, s[Row.CURVATURE])
        s[Row.ARMIJO] = where(weak, minimum(-excess / promised, s[Row.ARMIJO]), s[Row.ARMIJO])
        _note_rise(
            plan, bench, broken | (stepped & (excess > 0.0)), where(broken, math.inf, change)
        )
        s[Row.STOP] = where(broken, Stop.NON_FINITE.value, s[Row.STOP])

    s[Row.LEAST_LENGTH] = where(
        stepped, minimum(s[Row.LENGTH], s[Row.LEAST_LENGTH]), s[Row.LEAST_LENGTH]
    )
    s[Row.LEAST_GRADIENT] = where(
        accepted, minimum(gradient, s[Row.LEAST_GRADIENT]), s[Row.LEAST_GRADIENT]
    )
    s[Row.PROMISED] = where(accepted, s[Row.PROMISED] + promised, s[Row.PROMISED])
    s[Row.LAST_MOVE] = where(accepted, move, s[Row.LAST_MOVE])
    s[Row.SPENT] = where(accepted, s[Row.EVALUATIONS], s[Row.SPENT])
    s[Row.STEP] = where(accepted, n, s[Row.STEP])
    s[Row.ERROR] = where(accepted, error, s[Row.ERROR])
    s[Row.GRADIENT] = where(accepted, gradient, s[Row.GRADIENT])
    if plan.measures:
        for i in range(len(bench.gauge)):
            bench.last_gauge[i] = where(accepted, bench.gauge[i], bench.last_gauge[i])
    _note_milestones(plan, bench, accepted & (s[Row.RUN] >= 0.0))


@jitable
def observe_direction(bench: Bench, mask: Mask) -> None:
    """Record how steeply the new direction descends, and how long it is, beside the gradient."""
    s = bench.state
    mask = mask & (s[Row.GRADIENT] > 1e-290) & (s[Row.STOP] == 0.0)  # not where squares underflow
    descent, stretch = -s[Row.SLOPE] / s[Row.GRADIENT], s[Row.DIRECTION] / s[Row.GRADIENT]
    s[Row.DESCENT] = where(mask, minimum(descent, s[Row.DESCENT]), s[Row.DESCENT])
    s[Row.STRETCH] = where(mask, maximum(stretch, s[Row.STRETCH]), s[Row.STRETCH])


@jitable
def conclude(plan: Plan, bench: Bench, zero: Number) -> None:
    """Work out what is needed only at the end of a run."""
    s, drift = bench.state, zero
    s[Row.ALLOWANCE] = allowance(plan, bench.base, bench.last_gauge, s[Row.ERROR], zero)
    for i in range(len(bench.base)):
        drift = drift + (bench.base[i] - bench.anchor[i]) * (bench.base[i] - bench.anchor[i])
    s[Row.DRIFT] = where(s[Row.STEP] > plan.late, drift, s[Row.LAST_MOVE])
    for i in range(len(bench.peaks)):
        bench.prefix[i] = where(s[Row.RISES] == 0.0, bench.peaks[i], bench.prefix[i])


@jitable
def stop(bench: Bench, mask: Mask, reason: Number) -> None:
    """End the runs in `mask`, unless they have ended already."""
    before = bench.state[Row.STOP]
    bench.state[Row.STOP] = where(mask & (before == 0.0), reason, before)


@jitable
def _note_rise(plan: Plan, bench: Bench, rose: Mask, height: Number) -> None:
    s = bench.state
    first, n = rose & (s[Row.RISES] == 0.0), maximum(s[Row.STEP], 0.0)
    for i in range(len(bench.peaks)):
        bench.prefix[i] = where(first, bench.peaks[i], bench.prefix[i])
    s[Row.FIRST_RISE] = where(first, n, s[Row.FIRST_RISE])
    s[Row.LAST_RISE] = where(rose, n, s[Row.LAST_RISE])
    s[Row.LARGEST_RISE] = where(rose, maximum(height, s[Row.LARGEST_RISE]), s[Row.LARGEST_RISE])
    s[Row.RISES] = where(rose, s[Row.RISES] + 1.0, s[Row.RISES])
    if plan.stop_at_rise:
        stop(bench, rose, Stop.RISE.value)


@jitable
def _note_milestones(plan: Plan, bench: Bench, accepted: Mask) -> None:
    s = bench.state
    n = s[Row.STEP]
    flat = accepted & (s[Row.GRADIENT] < plan.tolerance) & (s[Row.TOLERANCE_STEP] < 0.0)
    fitted = accepted & (s[Row.ERROR] <= plan.target) & (s[Row.TARGET_STEP] < 0.0)
    begun, late, last = (
        accepted & (n == 0.0),
        accepted & (n == plan.late),
        accepted & (n == plan.steps),
    )
    if not anywhere(flat | fitted | begun | late | last):
        return
    s[Row.FIRST_ERROR] = where(begun, s[Row.ERROR], s[Row.FIRST_ERROR])
    s[Row.TOLERANCE_STEP] = where(flat, n, s[Row.TOLERANCE_STEP])
    s[Row.TARGET_STEP] = where(fitted, n, s[Row.TARGET_STEP])
    s[Row.TARGET_SPENT] = where(fitted, s[Row.SPENT], s[Row.TARGET_SPENT])
    s[Row.LATE_ERROR] = where(late, s[Row.ERROR], s[Row.LATE_ERROR])
    s[Row.LATE_SIZE] = where(late, bench.peaks[Size.V], s[Row.LATE_SIZE])
    s[Row.PROMISED] = where(late, 0.0, s[Row.PROMISED])
    for i in range(len(bench.anchor)):
        bench.anchor[i] = where(late, bench.weights[i], bench.anchor[i])
    stop(bench, last, Stop.STEPS.value)
    if plan.stop_at_tolerance:
        stop(bench, flat, Stop.TOLERANCE.value)
    if plan.stop_at_target:
        stop(bench, fitted, Stop.TARGET.value)


@jitable
def _measure_weights(plan: Plan, bench: Bench, zero: Number) -> None:
    w, parts, depth = bench.weights, plan.parts, len(plan.layers) - 1
    start = parts * (plan.layers[0] + plan.bias) * plan.layers[1] if depth > 1 else 0
    for layer in range(1, depth - 1):
        square = zero
        for _ in range(plan.layers[layer + 1]):
            own = add_up(product, w, w, start, start + parts * plan.layers[layer])
            square, start = square + own, start + parts * (plan.layers[layer] + plan.bias)
        bench.sizes[_INNER + layer - 1] = square
    row = parts * (plan.layers[depth - 1] + plan.bias)
    real = imaginary = widest = zero
    for unit in range(plan.layers[depth - 1]):
        re, im, k = zero, zero, start + parts * unit
        while k < len(w):
            re = re + w[k] * w[k]
            if parts == 2:
                im = im + w[k + 1] * w[k + 1]
            k += row
        real, imaginary, widest = real + re, imaginary + im, maximum(widest, re + im)
    bench.sizes[Size.C2] = maximum(real, imaginary)
    bench.sizes[Size.V] = real + imaginary
    bench.sizes[Size.VINF] = widest
