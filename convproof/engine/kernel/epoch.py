"""One iteration of a training with batches: judge the full error, then update batch by batch.

Every lane makes a whole epoch, so the lanes stay in step, and the monitor is the same.
"""

import math
from collections.abc import Callable
from typing import Any

from convproof.base.checks import Floats
from convproof.engine.kernel import monitor
from convproof.engine.kernel.arithmetic import Number, anywhere, dot, where
from convproof.engine.kernel.iteration import iterate_at, proposal_of
from convproof.engine.kernel.memory import Bench, Plan, Row, Stepping, Work
from convproof.engine.kernel.orders import draw_orders
from convproof.engine.simd.jit import jitable


@jitable
def train_epoch(
    evaluate: Callable[..., None],
    orders: Any,
    rules: Stepping,
    plan: Plan,
    bench: Bench,
    work: Work,
    memory: Floats,
    zero: Number,
) -> None:
    """`bench.weights` has just been evaluated on all samples."""
    s, w, g = bench.state, bench.weights, bench.gradient
    s[Row.EVALUATIONS] = s[Row.EVALUATIONS] + 1.0
    monitor.observe(plan, bench, zero == zero, bench.total[0], dot(g, g), zero)
    for i in range(len(w)):
        bench.base[i] = w[i]
    if plan.shuffles:
        draw_orders(plan, work, memory)
    proposal = proposal_of(rules, bench)
    n, slope = s[Row.STEP] * float((plan.samples + plan.batch - 1) // plan.batch), zero
    late = (s[Row.STEP] >= plan.late) & (s[Row.RUN] >= 0.0)  # no verdict asks for earlier promises
    at_once = rules.is_blind and not (plan.penalty or len(plan.members) or anywhere(late))
    for first in range(0, plan.samples, plan.batch):
        if not at_once:
            evaluate(orders, memory, first, False)
        length = rules.propose(proposal, iterate_at(plan, bench, n, s[Row.LAST_LENGTH], zero))
        s[Row.LAST_LENGTH], n = length, n + 1.0
        if at_once:
            evaluate(orders, memory, first, True)
            continue
        if anywhere(late):
            along = -dot(g, g) if rules.steepest else dot(g, proposal)
            slope = where(late, slope + length * along, slope)
        for i in range(len(w)):
            direction = -g[i] if rules.steepest else proposal[i]
            w[i] = w[i] + length * direction
            if not rules.in_place:
                bench.direction[i] = direction
            if rules.recalls_gradient:
                bench.last_gradient[i] = g[i]
    # To the monitor the epoch is one step of length 1, which promised what its updates did.
    for i in range(len(w)):
        bench.proposal[i] = w[i] - bench.base[i]
    square = dot(bench.proposal, bench.proposal)
    s[Row.LENGTH], s[Row.SLOPE], s[Row.DIRECTION] = 1.0, slope, square
    if anywhere(~(square < math.inf) & (s[Row.RUN] >= 0.0)):
        _spoil(bench, zero)


@jitable
def _spoil(bench: Bench, zero: Number) -> None:
    """If one weight has overflowed, make all NaN. How far it had spread depends on the layout."""
    s, w, sound = bench.state, bench.weights, zero == zero
    for i in range(len(w)):
        sound = sound & (abs(w[i]) < math.inf)
    for i in range(len(w)):
        w[i] = where(sound, w[i], math.nan)
    s[Row.SLOPE] = where(sound, s[Row.SLOPE], math.nan)
