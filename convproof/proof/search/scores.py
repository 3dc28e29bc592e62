"""Score many runs at once in floating point. A score only proposes: `confirm` decides.

A statement left ≤ right scores (left - right)/(|left| + |right|), at its worst step and sample, so
a violation is positive. A run that rounding blurs at every step scores `BLURRED`. One that misses a
hypothesis scores lower still, and the lower the further it misses.

An optimiser finds scores that are made of rounding at once, in steps too small to change E. So each
run has a twin with errors far above rounding, and a step counts only where the two agree.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import NamedTuple

import numpy as np
import sympy as sp

from convproof.base.checks import Floats, Numbers
from convproof.engine.calculus import FLOATS
from convproof.engine.interpreter import Interpreter, float_columns
from convproof.engine.kernel.arithmetic import Number
from convproof.engine.kernel.backprop import Activate
from convproof.engine.objective import Point, Vector
from convproof.model.training import Training
from convproof.proof.search.facts import Facts
from convproof.proof.search.record import Recorder
from convproof.proof.search.scaled import Scaled
from convproof.theory.claims.comparisons import Comparison
from convproof.theory.claims.formulas import Evaluator
from convproof.theory.problem import Problem
from convproof.theory.theorem import Statement, Theorem

VIOLATION = 1e-6  # a score above this is worth confirming
BLURRED = -1.5
SHAKE = 1e-11  # a hundred thousand roundings
_SHAKES = 23  # random factors for each run, which its numbers take in turn
_STEADY = 1e-2  # the most that the shake may move the two sides, relative to their size
_ROUNDED = 1e-3  # the share of that move which rounding may account for, and a score forgoes


class Scores(NamedTuple):
    """Each run's score, the step that has it, and the most steps after which any could tell."""

    best: Floats
    steps: Floats
    reached: int


@dataclass(frozen=True)
class TrialRuns:
    """Runs of one shape, with the trials on the last axis of every array.

    `settings` are the values of the free parameters, where they differ from trial to trial.
    """

    facts: Facts
    start: Point
    eta: Floats
    steps: int
    settings: Mapping[sp.Symbol, Floats] = field(default_factory=dict)
    order_seed: int | Sequence[int] = 0

    @staticmethod
    def of(
        problem: Problem, training: Training, starts: Numbers, eta: Floats, steps: int
    ) -> "TrialRuns":
        """On one problem, from a row of weights for each rate."""
        net, tables = problem.network, (problem.data.targets, problem.data.inputs)
        targets, inputs = (float_columns(net, table) for table in tables)
        functions = Scaled(net.activation), Scaled(net.output_activation)
        facts = Facts(FLOATS, net, *functions, targets, inputs, training, problem=problem)
        return TrialRuns(facts, facts.interpreter.at(list(net.to_components(starts).T)), eta, steps)


def score(
    claim: Theorem,
    statement: Statement,
    runs: TrialRuns,
    rng: np.random.Generator,
    also: Sequence[Comparison] = (),
) -> Scores:
    """`also` holds further hypotheses."""
    facts, eta = runs.facts, runs.eta
    formulas, peaks = claim.formulas(facts.network), claim.peaks(facts.network, statement)
    plain, twin = facts.interpreter, _twin(facts.interpreter, rng, len(eta))
    starts = runs.start, twin.at(runs.start.weights)
    records = [Recorder(facts, start, peaks, eta, formulas, runs.settings) for start in starts]
    walks = (
        x.walk(w, eta, runs.order_seed, steps=runs.steps)
        for x, w in zip((plain, twin), starts, strict=True)
    )
    so_far, reached = (np.True_, np.zeros(len(eta))), 0
    best, steps = np.full(len(eta), -np.inf), np.zeros(len(eta))
    for moves in zip(*walks, strict=True):
        for record, move in zip(records, moves, strict=True):
            record.advance(move)
        scope, shaken = (record.scope(formulas) for record in records)
        gaps = steady_gaps(*(_sides(x, statement, eta) for x in (scope, shaken))).max(axis=0)
        so_far = _meet(scope, claim.always, *so_far)
        met, missed = _meet(scope, (*claim.when, *also), *so_far)
        now = np.where(met, gaps, BLURRED - 0.5 - missed)
        now = np.where((eta > 0) & np.isfinite(moves[0].after.error + eta), now, -np.inf)
        if not statement.is_about(moves[0].n):
            continue
        best, steps = np.where(now > best, now, best), np.where(now > best, moves[0].n, steps)
        if np.any(now > BLURRED):
            reached = moves[0].n + 1
        elif reached and moves[0].n > 2 * reached + 8:  # all runs have settled or left
            break
    return Scores(best, steps, reached)


def _meet(
    scope: Evaluator, comparisons: Sequence[Comparison], met: Number, missed: Floats
) -> tuple[Number, Floats]:
    """Where these hold too, and by how much they are missed besides."""
    for comparison in comparisons:
        left, right = scope.sides(comparison)
        holds = comparison.holds(left, right) & np.isfinite(left) & np.isfinite(right)
        distance = np.abs(left - right) / (np.abs(left) + np.abs(right))
        met, missed = met & holds, missed + np.where(holds, 0.0, distance)
    return met, missed


def _sides(scope: Evaluator, statement: Statement, eta: Floats) -> Floats:
    """By side, sample and trial."""
    sides = np.broadcast_arrays(*map(scope, statement.balanced), eta)[:2]
    return np.reshape(sides, (2, -1, len(eta)))


def steady_gaps(sides: Floats | Sequence[Floats], shaken: Floats | Sequence[Floats]) -> Floats:
    """The score of each pair of sides, which are on the first axis."""
    (left, right), (twin_left, twin_right) = sides, shaken
    size, moved = abs(left) + abs(right), abs(left - twin_left) + abs(right - twin_right)
    steady = (moved <= _STEADY * size) & (size > 1e-250) & (size < np.inf)
    gaps: Floats = np.where(steady, (left - right - _ROUNDED * moved) / size, BLURRED)
    return gaps


class _Shaker:
    """Each number that it is called with takes the next row of factors."""

    def __init__(self, rng: np.random.Generator, count: int) -> None:
        self.factors = rng.uniform(1 - SHAKE, 1 + SHAKE, (_SHAKES, count))
        self.turn, self.began = 0, -1

    def begin(self) -> None:
        """Two evaluations in a row with the same factors would hide the rounding of a change."""
        self.turn = self.began = (self.turn + (self.turn == self.began)) % _SHAKES

    def __call__(self, value: Number) -> Number:
        if getattr(value, "ndim", 0) < 3:
            factors, taken = self.factors[self.turn], 1
        else:  # a whole layer of a `Stack`
            taken = len(value)
            factors = self.factors[(self.turn + np.arange(taken)) % _SHAKES, np.newaxis]
        self.turn = (self.turn + taken) % _SHAKES
        return value * factors


@dataclass(frozen=True, eq=False)
class _Twin(Interpreter):
    shake: _Shaker

    def at(self, weights: Vector, slopes: bool = True) -> Point:
        self.shake.begin()
        point = super().at([self.shake(w) for w in weights], slopes)
        # A loss such as logsumexp(s) - s is rounded at the size of the outputs, and not at its own.
        outputs = () if self.training.loss.is_squared else point.signals[-len(self.targets) :]
        size = sum(1 + np.abs(y).sum(axis=0) for y in outputs)
        noise = self.shake(size) - size if outputs else 0
        error, fit = (self.shake(value) + noise for value in (point.error, point.fit))
        return replace(point, error=error, fit=fit)


def _twin(plain: Interpreter, rng: np.random.Generator, count: int) -> Interpreter:
    shake = _Shaker(rng, count)

    def shaken(activate: Activate) -> Activate:
        def apply(t: Number) -> tuple[Number, Number]:
            value, slope = activate(t)
            return shake(value), slope

        return apply

    given = {each.name: getattr(plain, each.name) for each in fields(plain)}
    given |= {role: shaken(given[role]) for role in ("activate", "activate_output")}
    return _Twin(**given, shake=shake)
