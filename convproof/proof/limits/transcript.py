"""A refutation's error, step and hypotheses, written out as the bodies of Python functions.

Backpropagation is left out: the text asks for the gradient of the error that it states.
"""

from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from convproof.engine.calculus import Calculus
from convproof.engine.interpreter import Interpreter, Move
from convproof.engine.objective import Point, Vector
from convproof.proof.limits.dynamics import Dynamics
from convproof.proof.limits.hypotheses import Lasting, extremes, timeless_scope
from convproof.proof.limits.terms import TERMS, Term, call, lines, names, term
from convproof.proof.search.facts import SUPREMA
from convproof.proof.search.record import Recorder
from convproof.proof.search.witness import Witness

_KINKS = ("absolute(", "smaller(", "larger(")


@dataclass(frozen=True)
class Transcript:
    """`errors` and `gradients` are functions of w by name, the whole error first.

    `step` takes x, epoch and eta; `sizes` takes w; `when` takes w0, peaks and eta; and `observe`
    takes those, past, and a move w, t, dW. `joins` tells how each entry of past is kept up.
    """

    errors: dict[str, list[str]]
    gradients: dict[str, list[str]]
    start: str
    eta: str
    step: list[str]
    sizes: list[str]
    when: list[str]
    observe: list[str]
    joins: list[str]


class _Written(Witness):
    @property
    def calculus(self) -> Calculus:
        return TERMS


@dataclass(frozen=True, eq=False)
class _Writer(Interpreter):
    errors: dict[str, list[str]] = field(default_factory=dict)
    gradients: dict[str, list[str]] = field(default_factory=dict)

    def at(self, weights: Vector, slopes: bool = True) -> Point:
        anywhere = super().at(names("w", len(weights)))
        body = lines(anywhere.error)
        known = (name for name, other in self.errors.items() if other == body)
        name = next(known, f"E{len(self.errors) or ''}")
        self.errors[name], gradient = body, call("gradient", Term(name), weights)
        if any(kink in line for line in body for kink in _KINKS):  # it cannot be derived twice
            self.gradients[f"grad_{name}"] = lines(anywhere.gradient)
            gradient = call(f"grad_{name}", weights)
        gradients = [Term(f"{{}}[{i}]", (gradient,)) for i in range(len(weights))]
        return replace(super().at(weights), error=call(name, weights), gradient=gradients)


def transcript(lasting: Lasting, witness: Witness) -> Transcript:
    """The suprema and sigma are written as the balls that `lasting` has found for them."""
    claim, statement, known = lasting.claim, lasting.statement, lasting.dynamics.facts.known
    facts, start = _Written(**_fields(witness)).on_balls(claim.training)
    facts.known.update({name: term(known[name]) for name in (*SUPREMA, "sigma") if name in known})
    writer = vars(facts)["interpreter"] = _Writer(**_fields(facts.interpreter))
    eta, size, formulas = Term("eta"), len(start), claim.formulas(witness.shape)
    first, dynamics = writer.at(names("w0", size)), Dynamics(facts, eta)
    state = dynamics.start(start)

    (move,) = dynamics.take(names("x", len(state)), Term("epoch"), 1)
    made = [[move.before.weights, move.step, move.change]]
    made += [[x.before.weights, x.step, x.change] for x in move.updates]
    pull = [sum(each) for each in zip(*(x.before.gradient for x in move.updates), strict=True)]
    peaks = dict(zip(lasting.peaks, names("peaks", len(lasting.peaks)), strict=True))
    whole = Recorder(facts, first, [], eta).scope(formulas, peaks)

    w, change = names("w", size), names("dW", size)
    after = writer.at([a + b for a, b in zip(w, change, strict=True)])
    kept = extremes(formulas, claim.expressions(statement))
    history = peaks | dict(zip(kept, names("past", len(kept)), strict=True))
    any_move = Move(0, writer.at(w), Term("t"), change, after)
    scope = timeless_scope(dynamics, formulas, first, any_move, history)
    value = np.ravel(np.array(scope(statement.value), object))
    terms = [scope(formula) for _, formula in kept.values()]
    return Transcript(
        errors=writer.errors,
        gradients=writer.gradients,
        start=f"[{', '.join(term(x).form for x in state)}]",
        eta=term(witness.eta).form,
        step=lines([dynamics.after(move), made, pull]),
        sizes=lines([writer.size(name, w) for name in peaks]),
        when=lines([whole.sides(c) for c in claim.when]),
        observe=lines([value, [scope.sides(c) for c in claim.always], terms]),
        joins=[operation for operation, _ in kept.values()],
    )


def _fields(instance: Any) -> dict[str, Any]:
    return {each.name: getattr(instance, each.name) for each in fields(instance)}
