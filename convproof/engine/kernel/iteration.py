"""One iteration of any method: judge the point just evaluated, and choose the next.

Every lane evaluates one point per iteration, be it a start, a step or a shorter trial of a line
search. So lanes that backtrack a different number of times all keep working.
"""

import math
from typing import Any

from convproof.engine.kernel import monitor
from convproof.engine.kernel.arithmetic import Buffer, Mask, Number, dot, where
from convproof.engine.kernel.memory import Bench, Plan, Row, Stepping, Stop, Work
from convproof.engine.kernel.views import Iterate, Trial
from convproof.engine.printing.accuracy import UNIT
from convproof.engine.simd.jit import jitable


@jitable
def iterate_at(plan: Plan, bench: Bench, n: Number, last_step: Number, zero: Number) -> Iterate:
    return Iterate(
        bench.weights,
        bench.gradient,
        bench.last_gradient,
        bench.direction,
        bench.memory,
        bench.sizes,
        bench.total[0],
        n,
        bench.state[Row.STEP],
        bench.state[Row.ETA],
        last_step,
        plan.settings,
        plan.fixed,
        plan.places,
        zero,
        bench.proposal,
    )


@jitable
def proposal_of(rules: Stepping, bench: Bench) -> Buffer:
    """Where the method puts its next direction."""
    return bench.direction if rules.in_place else bench.proposal


@jitable
def iterate(
    evaluate: Any,
    orders: Any,
    rules: Stepping,
    plan: Plan,
    bench: Bench,
    work: Work,
    memory: Any,
    zero: Number,
) -> None:
    """`bench.weights` has just been evaluated, and then moves on."""
    s, error = bench.state, bench.total[0]
    s[Row.EVALUATIONS] = s[Row.EVALUATIONS] + 1.0
    accepted = _search(rules, plan, bench, zero) if rules.searches else zero == zero
    gradient = dot(bench.gradient, bench.gradient)
    monitor.observe(plan, bench, accepted, error, gradient, zero)

    at = iterate_at(plan, bench, s[Row.STEP], s[Row.LENGTH], zero)
    if rules.searches:
        for i in range(len(bench.memory)):
            bench.saved_memory[i] = bench.memory[i]
    proposal = proposal_of(rules, bench)
    length = where(accepted, rules.propose(proposal, at), plan.shrink * s[Row.LENGTH])
    if rules.searches:
        for i in range(len(bench.memory)):
            bench.memory[i] = where(accepted, bench.memory[i], bench.saved_memory[i])

    slope, square = -gradient, gradient
    if not rules.steepest:
        slope, square = dot(bench.gradient, proposal), dot(proposal, proposal)
    s[Row.LENGTH] = length
    s[Row.SLOPE] = where(accepted, slope, s[Row.SLOPE])
    s[Row.DIRECTION] = where(accepted, square, s[Row.DIRECTION])
    if not rules.steepest:
        monitor.observe_direction(bench, accepted)
    for i in range(len(bench.weights)):
        base = where(accepted, bench.weights[i], bench.base[i])
        proposed = -bench.gradient[i] if rules.steepest else proposal[i]
        direction = where(accepted, proposed, bench.direction[i])
        bench.base[i], bench.weights[i] = base, base + length * direction
        if not rules.in_place:
            bench.direction[i] = direction
        if rules.recalls_gradient:
            bench.last_gradient[i] = where(accepted, bench.gradient[i], bench.last_gradient[i])


@jitable
def _search(rules: Stepping, plan: Plan, bench: Bench, zero: Number) -> Mask:
    """The method's test. A search ends once all that its step can gain is below rounding."""
    s, error = bench.state, bench.total[0]
    change, promised = error - s[Row.ERROR], -s[Row.LENGTH] * s[Row.SLOPE]
    trial = Trial(
        s[Row.LENGTH],
        change,
        s[Row.SLOPE],
        s[Row.DIRECTION],
        s[Row.GRADIENT],
        s[Row.ERROR],
        plan.fixed,
        zero,
    )
    accepted = (s[Row.STEP] < 0.0) | ((change < 0.0) & rules.accepts(trial))
    reason = where(error < math.inf, Stop.ROUNDING.value, Stop.NON_FINITE_TRIAL.value)
    reason = where(s[Row.GRADIENT] == 0.0, Stop.ZERO_GRADIENT.value, reason)
    hopeful = (promised > UNIT * s[Row.ERROR]) & (plan.shrink * s[Row.LENGTH] < s[Row.LENGTH])
    monitor.stop(bench, ~(accepted | hopeful), reason)
    return accepted
