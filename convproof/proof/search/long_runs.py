"""Score runs of thousands of steps, which the compiled engine takes.

Its history has the error and the gradient's norm at each step, so it serves the statements that
name no other quantity of a step.
"""

from collections.abc import Sequence

import numpy as np

from convproof.base.checks import Floats
from convproof.engine.calculus import FLOATS
from convproof.engine.kernel.arithmetic import Number
from convproof.model.network import Network
from convproof.model.quantity import quantity
from convproof.proof.search.scores import BLURRED, SHAKE, Scores, TrialRuns, steady_gaps
from convproof.theory.claims import running
from convproof.theory.claims.formulas import Evaluator, satisfied
from convproof.theory.theorem import Statement, Theorem

_IN_HISTORY = {"n", "N", "E", "E_next", "dE", "grad2", "grad2_least"}
_JOINS = {"add": np.add, "min": np.minimum, "max": np.maximum}


def can_compile(claim: Theorem, statement: Statement, network: Network) -> bool:
    """Whether the kernel can take its runs, and keeps all that `statement` names."""
    inputs = claim.formulas(network).inputs(*claim.expressions(statement))
    named = [quantity(symbol.name) for symbol in inputs if not symbol.is_Dummy]
    return not (claim.function or claim.training.method.facts) and all(
        each.name in _IN_HISTORY or each.level == "problem" or each.column for each in named
    )


def score_compiled(
    claim: Theorem, statement: Statement, runs: TrialRuns, rng: np.random.Generator
) -> Scores:
    """Each run's first violation, or else its closest step. Bounds are those of its whole run."""
    from convproof.engine import verdicts  # Numba and pandas are slow to import
    from convproof.engine.train import make_job

    facts, usable = runs.facts, np.isfinite(runs.eta) & (runs.eta > 0)
    assert facts.problem
    eta, formulas = np.where(usable, runs.eta, 1.0), claim.formulas(facts.network)
    given = facts.network, facts.problem.data, facts.training
    job = make_job(*given, steps=runs.steps, threads=1, history=1)
    record = job.run(np.stack(runs.start.weights, axis=1), eta, order_seeds=runs.order_seed)
    table, (errors, slopes) = verdicts.tabulate(job, record), record.history.T[2:4]
    # A rise needs the bounds only up to itself.
    ending = "_to_rise" * (statement.comparison.left == statement.gap == quantity("dE").symbol)
    n = np.arange(len(errors) - 1.0)[:, np.newaxis]
    calls = {running.symbol(call).name: call for call in formulas.running}

    def scope(errors: Floats) -> Evaluator:
        known = {"eta": eta, "E0": errors[0], "n": n, "N": n + 1, "grad2": slopes[:-1]}
        known |= {"E": errors[:-1], "E_next": errors[1:], "dE": errors[1:] - errors[:-1]}

        def value(name: str) -> Number:
            if name == "grad2_least":
                return np.minimum.accumulate(slopes[:-1])
            if call := calls.get(name):
                terms = found(call.args[0]) + np.zeros_like(errors[1:])
                return _JOINS[running.operation(call)].accumulate(terms)
            if quantity(name).level == "run":
                return table[name + ending].to_numpy(float)
            return known[name] if name in known else facts[name]

        found = Evaluator(formulas, FLOATS.arithmetic, value)
        return found

    def sides(of: Evaluator) -> Sequence[Floats]:
        return np.broadcast_arrays(*of.sides(statement.comparison), errors[1:])[:2]

    plain = scope(errors)
    shaken = scope(errors * rng.uniform(1 - SHAKE, 1 + SHAKE, (len(errors), 1)))
    met = usable & np.isfinite(errors[1:])
    for comparison in claim.when:
        met &= satisfied(plain, comparison)
    for comparison in claim.always:
        met = np.logical_and.accumulate(met & satisfied(plain, comparison))
    gaps = np.where(met, steady_gaps(sides(plain), sides(shaken)), BLURRED - 1)
    steps = np.where((gaps > 0).any(axis=0), np.argmax(gaps > 0, axis=0), np.argmax(gaps, axis=0))
    best = gaps.max(axis=0)
    # The sooner a run fails, the quicker balls confirm it.
    best = np.where(best > 0, 0.1 / (1 + steps) ** 0.5, best)
    return Scores(best, steps, int(np.max((gaps > BLURRED) * (n + 1))))
