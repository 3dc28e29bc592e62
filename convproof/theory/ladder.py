"""The proved theorems that speak of a training, with their bounds rounded to the safe side.

Each is a file in `catalog/theorems/`. Its `when` bounds the rate by a number or by one over
`Lambda_F`, which the ceiling of one of its libraries rounds up.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import sympy as sp

from convproof.base.checks import Floats, real_number
from convproof.model.training import Training
from convproof.theory.ceilings import Ceiling, Columns, State, column
from convproof.theory.claims import forms
from convproof.theory.claims.comparisons import Comparison
from convproof.theory.claims.forms import FORMS, Mask
from convproof.theory.claims.reader import proved_theorems
from convproof.theory.descent import L
from convproof.theory.problem import NotApplicable, Problem
from convproof.theory.symbols import eta, penalty
from convproof.theory.theorem import MONOTONE, Statement, Theorem
from convproof.theory.values import (
    Constant,
    Step,
    Value,
    evaluate_arrays,
    evaluate_below,
    quotient_below,
    substituted,
    tabulate,
)

MARGIN = 0.01  # by which a searched step must miss its floor, so that rounding cannot be the cause
_WEIGHTS = "a bound on the weights at every step"


def ladder(problem: Problem, training: Training, init: float | None = None) -> list["Applied"]:
    """Every theorem for `training`, those that do not apply to `problem` included.

    One that needs only the start takes its worst case over the starts whose every real component
    is within ±`init`, or within ±c2 if that is not given.
    """
    init = None if init is None else real_number("init", init, closed=True)
    if rungs := list(_rungs(problem, training, init)):
        return rungs
    scopes = (theorem.scope for theorem in proved_theorems(training.method))
    near = [scope for scope in scopes if scope.options(training.method) is not None]
    fault = next(filter(None, (scope.training_fault(training) for scope in reversed(near))), "")
    reason = NotApplicable(fault or f"none of the shipped theorems covers {training.method}")
    return [Applied("custom", "A bound on the rate", _WEIGHTS, reason)]


def _rungs(problem: Problem, training: Training, init: float | None) -> Iterator["Applied"]:
    fitting = set()
    for theorem in proved_theorems(training.method):
        if training.is_classical and any(each.terms for each in theorem.libraries):
            continue  # the theorems for the squared error and λ‖W‖² say more
        scope, place = theorem.scope, theorem.ladder
        listed = replace(scope, method={**scope.method, **place.also}) if place.also else scope
        if place.instead_of in fitting or listed.training_fault(training):
            continue
        theorem = theorem.under(training, listed)
        rung = Applied(place.key or theorem.name, theorem.title, place.given or _WEIGHTS)
        if not all(_holds(c, theorem) for c in theorem.when if not _is_on_rate(c)):
            continue
        if reason := scope.training_fault(training):
            options = {name: str(x).upper() for name, x in theorem.options.items()}
            reason = place.otherwise.format_map(options) or reason
        if reason := reason or scope.networks.fault(problem.network):
            yield replace(rung, not_applicable=NotApplicable(reason))
            continue
        fitting.add(theorem.name)
        source = next((each.ceiling for each in theorem.libraries if each.ceiling), None)
        ceiling = source(problem, training, init) if source else None
        if isinstance(ceiling, NotApplicable):
            yield replace(rung, not_applicable=ceiling)
        elif fault := theorem.fault(problem, training):
            yield replace(rung, not_applicable=fault)
        else:
            given = place.given or (ceiling.hypotheses if ceiling else _WEIGHTS)
            yield replace(rung, hypotheses=given, theorem=theorem, ceiling=ceiling)


def _is_on_rate(comparison: Comparison) -> bool:
    return eta in comparison.sides


def _settings(theorem: Theorem) -> dict[sp.Symbol, float]:
    training = theorem.training
    return {**theorem.settings, **({} if training.formula_penalty else {penalty: training.decay})}


def _holds(comparison: Comparison, theorem: Theorem) -> bool:
    """A hypothesis on the options and the penalty."""
    sides = (evaluate_arrays(side, _settings(theorem)) for side in comparison.sides)
    return bool(comparison.holds(*sides))


@dataclass(frozen=True, repr=False)
class Applied:
    """A theorem on one problem and training: "proved, given `hypotheses`".

    If `not_applicable` is set, every rate is NaN and there are no constants and no failures.
    """

    key: str
    title: str
    hypotheses: str
    not_applicable: NotApplicable | None = None
    theorem: Theorem | None = None
    ceiling: Ceiling | None = None

    def __repr__(self) -> str:
        fault = self.not_applicable
        standing = f"not applicable: {fault.reason}" if fault else f"given {self.hypotheses}"
        return f"Applied({self.key}, {standing})"

    @property
    def worst_case_assumes(self) -> str:
        """What `constants` and `worst_eta` assume beyond (A2), as a clause; empty if nothing."""
        stated = self.theorem and self.theorem.ladder.given
        return self.ceiling.worst_case_assumes if self.ceiling and not stated else ""

    def eta(self, columns: Columns) -> Floats:
        """For each run, the bound on the rate, from its weights up to its first rise."""
        (top, ceiling), error = self._bound, column(columns, "error_start")
        if ceiling is None:
            return np.full(np.shape(error), top)
        return quotient_below(top, ceiling.at(ceiling.state(columns, error)))

    def worst_eta(self, c2: float) -> float:
        """The bound on the rate in the worst case that `c2` allows."""
        top, ceiling = self._bound
        return float(quotient_below(top, ceiling.at(ceiling.worst_case(c2)))) if ceiling else top

    def covered(self, columns: Columns) -> Mask:
        return column(columns, "eta") < self.eta(columns)

    @cached_property
    def in_table(self) -> dict[Statement, sp.Expr]:
        """The statements but monotone descent that `failures` tests, each with its formula."""
        if self.theorem is None:
            return {}
        known = {L, eta, *_settings(self.theorem)}
        said = {x: self._expanded(x.value) for x in self.theorem.statements if x.kind in FORMS}
        return {x: value for x, value in said.items() if value.free_symbols <= known}

    def failures(self, columns: Columns) -> dict[str, Mask]:
        """For each conclusion, the covered runs that are seen to break it."""
        if self.theorem is None:
            return {}
        with np.errstate(all="ignore"):
            covered = self.covered(columns)
            judged = covered & forms.measurable(columns)
            found = {name: judged & mask for name, mask in self._broken(self.theorem, columns)}
            descends = any(x.kind == MONOTONE for x in self.theorem.statements)
            return {"rise": covered & forms.rise(columns), **found} if descends else found

    def constants(self, c2: float) -> list[Constant]:
        """The constants in the worst case that `c2` allows."""
        return self._constants(self.ceiling.worst_case(c2) if self.ceiling else ())

    def constants_at(self, row: Columns) -> list[Constant]:
        """The constants of one run; none that depend on it, if it overflowed."""
        state = self.ceiling.state(row, column(row, "error_start")) if self.ceiling else ()
        return self._constants(state) if np.isfinite(state).all() else []

    @cached_property
    def _bound(self) -> tuple[float, Ceiling | None]:
        """The rate is below this number, over that ceiling if there is one."""
        if self.theorem is None:
            return math.nan, None
        bounds = [c for c in self.theorem.when if _is_on_rate(c) and c.sides != (0, eta)]
        if not bounds:
            return math.inf, None
        top, settings = self._expanded(bounds[0].right), _settings(self.theorem)
        ceiling = self.ceiling if top.has(L) else None
        top = top * L if ceiling else top
        if len(bounds) > 1 or bounds[0].relation == "==" or top.free_symbols - settings.keys():
            raise ValueError(f"{self.key} must bound eta once, by k or by k/Lambda_F")
        return evaluate_below(top, settings), ceiling

    @cached_property
    def _steps(self) -> list[Step]:
        """The derived constants that go on from L."""
        libraries = self.theorem.libraries if self.theorem else ()
        return [step for each in libraries if not each.ceiling for step in each.derive(1, False)]

    def _expanded(self, formula: sp.Expr) -> sp.Expr:
        """In L, the rate and the settings."""
        assert self.theorem
        own = self.theorem.constants
        while formula.free_symbols & own.keys():
            formula = formula.xreplace(own)
        formula = formula.xreplace(substituted(self._steps))
        return formula.xreplace(self.ceiling.multiples) if self.ceiling else formula

    def _broken(self, theorem: Theorem, runs: Columns) -> Iterator[tuple[str, Mask]]:
        given: dict[sp.Symbol, Any] = {**_settings(theorem), eta: column(runs, "eta")}
        if self.ceiling:  # in a run, the error may stand above its start by rounding
            error = column(runs, "error_start") + column(runs, "rounding")
            given[L] = self.ceiling.at(self.ceiling.state(runs, error))
        values = {x: evaluate_arrays(formula, given) for x, formula in self.in_table.items()}
        said = {statement.kind: value for statement, value in values.items()}
        spare = next((each.spare for each in theorem.libraries if each.spare is not None), None)
        for statement, value in values.items():
            sure: Mask | bool = True
            if spare is not None and statement.kind in ("floor", "gain"):
                # A shorter step needs a trial to fail that should have passed by this much.
                room = evaluate_arrays(self._expanded(spare), given) * (1 - MARGIN) * MARGIN
                value, sure = value * (1 - MARGIN), forms.resolves(runs, room)
            seen = FORMS[statement.kind].seen(runs, said | {statement.kind: value})
            yield statement.label, sure & seen

    def _constants(self, state: State) -> list[Constant]:
        if self.theorem is None:
            return []
        shown = {symbol for each in self.theorem.libraries for symbol in each.shown}
        steps = [step for step in self._steps if step.symbol in shown]
        given = {symbol: Value.of(number) for symbol, number in self.theorem.settings.items()}
        if self.ceiling is None:
            return tabulate(steps, given)
        found = self.ceiling.constants(state)
        name = sp.Symbol(found[-1].name, positive=True)  # without a penalty L is Λ, and so called
        given[name] = Value(float(self.ceiling.at(state)))
        return found + tabulate([step.renamed({L: name}) for step in steps], given)
