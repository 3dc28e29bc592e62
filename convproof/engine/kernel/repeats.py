"""Jump over the steps of a run whose weights no longer change.

If an epoch depends on the weights alone, all later ones repeat it, and only count. The jump ends
two steps before the next one that is recorded, so the monitor sees such a step for itself.
"""

from convproof.engine.kernel.arithmetic import anywhere, minimum, where
from convproof.engine.kernel.descent_proof import REACH, stride
from convproof.engine.kernel.memory import Bench, Plan, Row
from convproof.engine.simd.jit import jitable


@jitable
def skip_repeats(plan: Plan, bench: Bench) -> None:
    """After a step has been proposed from `bench.base` to `bench.weights`."""
    s = bench.state
    still = (s[Row.RUN] >= 0.0) & (s[Row.STOP] == 0.0)
    for i in range(len(bench.weights)):
        still = still & (bench.weights[i] == bench.base[i])
        if not anywhere(still):
            return
    n, way = s[Row.STEP], stride(s[Row.LENGTH], s[Row.LENGTH] * (s[Row.LENGTH] * s[Row.DIRECTION]))
    recorded = where(n < plan.late, plan.late, plan.steps)
    if plan.every > 0:
        recorded = minimum((n // plan.every + 1.0) * plan.every, recorded)
    # The proof's τ must last to the end, as it would step by step.
    still = still & (recorded - n > 2.0) & (s[Row.WAY] + (plan.steps - n) * way < 0.9 * REACH)
    count = recorded - n - 2.0
    s[Row.STEP] = where(still, n + count, n)
    s[Row.EVALUATIONS] = where(still, s[Row.EVALUATIONS] + count, s[Row.EVALUATIONS])
    s[Row.WAY] = where(still, s[Row.WAY] + count * way, s[Row.WAY])
    promised = s[Row.PROMISED] - count * (s[Row.LENGTH] * s[Row.SLOPE])
    s[Row.PROMISED] = where(still, promised, s[Row.PROMISED])
