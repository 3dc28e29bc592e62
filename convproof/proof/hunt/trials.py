"""Score many runs at once in floating point. A score only proposes: `confirm` decides.

A statement left ≤ right scores (left - right)/(|left| + |right|), at its worst step and sample, so
a violation is positive. A run that misses a hypothesis scores below `MISSED`, the lower the
further it misses.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from convproof.engine.arithmetic import Number
from convproof.engine.backprop import Activate
from convproof.model.checks import Floats
from convproof.proof.calculus import FLOATS
from convproof.proof.hunt.facts import Facts
from convproof.proof.hunt.family import RATE, Family
from convproof.proof.hunt.invariants import shrinking_condition
from convproof.proof.hunt.record import Record
from convproof.proof.hunt.scaled import Scaled
from convproof.proof.hunt.witness import Witness, landing_targets
from convproof.proof.replay import Training, Vector
from convproof.theory.claims.claim import Claim, Statement
from convproof.theory.claims.formulas import Scope, ceiling, satisfied

MISSED = -1.5
_NEAREST = 1e-6  # a rate stays this far below its bound, so that balls can tell them apart
_SHAKE = 1e-13  # a thousand roundings
_STEADY = 1e-4  # the most that the shake may move the two sides, relative to their size


@dataclass(frozen=True)
class Scores:
    """For each trial, the score and the step that has it, with the statement's sides there."""

    score: Floats
    step: Floats
    left: Floats
    right: Floats


class Batch:
    """The runs that `genes` stand for."""

    def __init__(
        self, claim: Claim, statement: Statement, family: Family, genes: Floats, known: dict[str, Number]
    ) -> None:
        """`known` keeps the facts of a study's problem from batch to batch."""
        self.claim, self.statement, self.family = claim, statement, family
        self.count, net = genes.shape[1], family.network
        self.problems = problems = family.decode(genes)
        hidden = Scaled(net.activation, *problems.scales[:2])
        output = Scaled(net.output_activation, *problems.scales[2:])
        data = problems.targets, problems.inputs
        known = {} if family.data is None else known
        self.facts = Facts(FLOATS, net, hidden, output, *data, claim.method, known)
        self.when = (*claim.when, *[shrinking_condition(family.real)] * family.shrinks)
        self.formulas, self.peaks = claim.formulas(net), claim.peaks(net, statement)
        self.first = self.facts.training.at(problems.start)
        self.eta = self._rates(genes[RATE])
        if family.lands:
            self.facts = landing_targets(self.facts, problems.start, self.eta)
            self.first = self.facts.training.at(problems.start)

    def scores(self) -> Scores:
        return self._run(self.facts.training, Record(self.facts, self.first, self.peaks))

    def is_steady(self, rng: np.random.Generator) -> Number:
        """Where the score survives errors far above rounding, and so is not made of rounding.

        An optimiser finds such scores at once, in steps too small to change E in floating point.
        """

        def shake(value: Number) -> Number:
            return value * (1 + _SHAKE * rng.uniform(-1, 1, self.count))

        def shaken(activate: Activate) -> Activate:
            def apply(t: Number) -> tuple[Number, Number]:
                value, slope = activate(t)
                return shake(value), slope

            return apply

        plain = self.facts.training
        training = replace(
            plain, activate=shaken(plain.activate), activate_output=shaken(plain.activate_output)
        )
        training = replace(training, targets=[shake(d) for d in plain.targets])
        first = training.at([shake(w) for w in self.problems.start])
        a, b = self.scores(), self._run(training, Record(self.facts, first, self.peaks), shake)
        moved = np.abs(a.left - b.left) + np.abs(a.right - b.right)
        return (a.score < MISSED) | (moved <= _STEADY * (np.abs(a.left) + np.abs(a.right)))

    def witness(self, trial: int) -> Witness:
        net, problems = self.family.network, self.problems

        def of(value: Number) -> Number:
            shape = (*np.shape(value)[:-1], self.count)
            return np.broadcast_to(value, shape)[..., trial]

        def table(columns: Vector) -> Number:
            return net.from_components(np.stack([of(column) for column in columns], axis=-1))

        return Witness(
            shape=net,
            inputs=table(problems.inputs),
            targets=table(self.facts.targets),
            start=table(problems.start),
            eta=float(of(self.eta)),
            step=int(self.scores().step[trial]),
            scales=tuple(float(of(scale)) for scale in problems.scales),
            lands=self.family.lands,
        )

    def _rates(self, gene: Floats) -> Floats:
        """Below the largest rate that the start allows, by anything from a hair to many decades."""
        record = Record(self.facts, self.first, self.peaks)
        top = ceiling(Scope(self.formulas, FLOATS.arithmetic, record.__getitem__), self.when, 32)
        if any(comparison.relation == "==" for comparison in self.when):
            exact = [c for c in self.when if c.relation == "==" and c.left.is_Symbol]
            if any(comparison.left.name == "eta" for comparison in exact):
                return top + 0 * gene
        # With no bound, the scale is the rate at which a step would use up the whole error.
        natural = self.first.error / sum(g * g for g in self.first.gradient)
        rates: Floats = np.where(
            np.isfinite(top) & (top > 0),
            top * np.exp(-np.exp(gene) - _NEAREST),
            natural * np.exp(2 * gene + 2),
        )
        return rates

    def _run(
        self, training: Training, record: Record, adjust: Callable[[Number], Number] = lambda w: w
    ) -> Scores:
        record.eta = self.eta
        best = np.zeros((4, self.count))
        best[0] = -np.inf
        walk = training.walk(record.start, self.eta, adjust)
        for move in islice(walk, self.family.horizon):
            record.advance(move)
            scope = Scope(self.formulas, FLOATS.arithmetic, record.__getitem__)
            score, left, right = self._judge(scope)
            now = np.stack([score, np.full(self.count, move.n), left, right])
            best = np.where((score > best[0]) & (self.eta > 0), now, best)
        return Scores(*best)

    def _judge(self, scope: Scope) -> tuple[Floats, Floats, Floats]:
        values = np.broadcast_arrays(*map(scope, self.statement.balanced), self.eta)
        left, right = (value.reshape(-1, self.count) for value in values[:2])
        gaps = _gap(left, right)
        worst = np.argmax(gaps, axis=0), np.arange(self.count)
        met, missed = np.True_, np.zeros(self.count)
        for comparison in self.when:
            holds = satisfied(scope, comparison)
            distance = np.abs(_gap(*scope.sides(comparison)))
            met, missed = met & holds, missed + np.where(holds, 0.0, distance)
        return np.where(met, gaps[worst], MISSED - 0.5 - missed), left[worst], right[worst]


def _gap(left: Number, right: Number) -> Floats:
    """In [-1, 1], or NaN where a side is not finite. Two zeros tell nothing, and get -1."""
    size = np.abs(left) + np.abs(right)
    gap: Floats = np.where(size < 1e-250, -1.0, (left - right) / size)
    return gap
