"""Theorem M, the sharp bound: E(W + Δ) ≤ E(W) + ∇E(W)·Δ + Λ‖Δ‖²/2 for every Δ.

It holds for one hidden layer and one output, real or split-complex, with or without biases, if f0,
f1, f2, g1 and m2 are finite. Λ depends on W only through bounds V, Vinf and E0 on the output
weights and the error. So while V and Vinf bound a run that starts with an error of at most E0,
gradient descent with η < 2/Λ never raises the error. The proof is in docs/theory.md.
"""

import math
from functools import lru_cache

import numpy as np
import sympy as sp
from flint import arb
from numpy.typing import ArrayLike

from convproof.model import balls
from convproof.model.activation import T
from convproof.model.checks import Floats, real_number
from convproof.theory import norms
from convproof.theory import symbols as s
from convproof.theory.problem import NotApplicable, Problem
from convproof.theory.symbols import M, Q, f0, f1, f2, g0, g1, kappa, m1, m2, rho2, sigma
from convproof.theory.values import (
    Constant,
    Step,
    Value,
    arrays_above,
    quotient_below,
    substituted,
    tabulate,
)

STATE = (s.V, s.Vinf, s.E0)
Lambda = sp.Symbol("Lambda", nonnegative=True)


@lru_cache
def derive(bias: bool = False, bounded_slope: bool = True) -> tuple[Step, ...]:
    """The ingredients of Λ, and Λ last. Without `bounded_slope`, m1 is infinite and left out."""
    h, p, c, e, A, B, C = sp.symbols("h p c e A B C", nonnegative=True)
    delta2, delta_inf = sp.symbols("delta_2 delta_inf", nonnegative=True)
    alpha, beta = sp.symbols("alpha beta", nonnegative=True)  # ‖Δw‖ and ‖Δv‖

    by_error, by_norm = g1 * sp.sqrt(2 * s.E0), delta2
    if bounded_slope:
        by_error = sp.Min(by_error, m1 * sp.sqrt(kappa * Q))
        by_norm = sp.Min(by_norm, m1 * sp.sqrt(kappa))
    bend = f2 * s.Vinf * sigma * sp.Min(sigma * delta_inf, sp.sqrt(rho2) * delta2)
    # Twice what is left of E(W + Δ) after its linear terms, and that quadratic form's matrix.
    form = sp.expand(m2 * (h * beta + p * alpha) ** 2 + 2 * c * alpha * beta + e * alpha**2)
    lines = [
        (delta2, by_error, "bounds ‖δ‖"),
        (delta_inf, by_norm, "bounds each |δ|"),
        (h, sp.sqrt(Q * (kappa * M * f0**2 + int(bias))), "bounds ‖H‖"),
        (p, f1 * sigma * s.V, "mean value, Cauchy–Schwarz"),
        (c, f1 * sigma * delta2, "mean value, Cauchy–Schwarz"),
        (e, bend, "Taylor, Hölder"),
        (A, form.coeff(beta, 2), "collect ‖Δv‖²"),
        (B, form.coeff(alpha * beta) / 2, "collect ‖Δv‖‖Δw‖"),
        (C, form.coeff(alpha, 2), "collect ‖Δw‖²"),
        (Lambda, (A + C) / 2 + sp.sqrt((A - C) ** 2 / 4 + B**2), "largest eigenvalue"),
    ]
    return tuple(Step(name, formula, "Theorem M", (rule,)) for name, formula, rule in lines)


@lru_cache
def curvature_formula(bias: bool = False, bounded_slope: bool = True) -> sp.Expr:
    """Λ in the symbols that a claim may use. It increases with each of them."""
    return substituted(derive(bias, bounded_slope))[Lambda]


class SharpBound:
    """The theorem on one problem. `expression` is Λ; `values` gives its symbols but `STATE`."""

    def __init__(self, problem: Problem) -> None:
        variant = problem.network.bias, problem[m1].upper < math.inf
        self.problem, self.steps = problem, derive(*variant)
        self.expression = curvature_formula(*variant)
        names = sorted(self.expression.free_symbols - set(STATE), key=str)
        self.values = {symbol: problem[symbol].upper for symbol in names}

    def curvature(self, V: ArrayLike, Vinf: ArrayLike, E0: ArrayLike) -> Floats:
        """Λ, rounded up. V and Vinf leave out the output bias."""
        return arrays_above(self.expression, self.values, {s.V: V, s.Vinf: Vinf, s.E0: E0})

    def eta(self, V: ArrayLike, Vinf: ArrayLike, E0: ArrayLike) -> Floats:
        """2/Λ, rounded down. Every rate below it is covered."""
        return quotient_below(2.0, self.curvature(V, Vinf, E0))

    def constants(self, V: float, Vinf: float, E0: float) -> list[Constant]:
        """m1 (if finite) and m2, the ingredients of Λ, and Λ last."""
        given = {symbol: self.problem[symbol] for symbol in self.values}
        for symbol, number in zip(STATE, (V, Vinf, E0), strict=True):
            given[symbol] = Value.of(real_number(symbol.name, number, closed=True))
        rule = ("supremum over the targets, confirmed in ball arithmetic",)
        slopes = [Step(m, m, "Theorem M", rule) for m in (m1, m2) if m in given]
        return tabulate([*slopes, *self.steps], given)

    @property
    def worst_case_assumes(self) -> str:
        """What `worst_case` assumes beyond (A2), as a clause; empty if nothing."""
        if self.problem.network.bias and self.problem[g0].upper == math.inf:
            return "each part of the output bias starts within ±c2"
        return ""

    def worst_case(self, c2: float) -> tuple[float, float, float]:
        """(V, Vinf, E0) for every start whose output weights have parts of norm at most `c2`.

        The outputs are bounded by g0, and also by |g(0)| + g1·|S|, where S is bounded through c2.
        c2 does not bound an output bias, so with one the second way is taken only if g is
        unbounded, and then under `worst_case_assumes`.
        """
        c2, problem = real_number("c2", c2, closed=True), self.problem
        with balls.precision():
            V = arb(problem.network.parts).sqrt() * c2
            residual = self._residual(problem[g0].upper)
            if not problem.network.bias or self.worst_case_assumes:
                hidden = balls.evaluate(f0 * sp.sqrt(kappa * M), self.values)
                sums = V * arb(len(problem.data)).sqrt() * (hidden + int(problem.network.bias))
                centre = balls.evaluate(problem.network.output_activation.expression, {T: 0})
                linear = self._residual(balls.above(abs(centre))) + self.values[g1] * sums
                residual = min(residual, balls.above(linear))
            return balls.above(V), balls.above(V), balls.above(arb(residual) * residual / 2)

    def _residual(self, level: float) -> float:
        """At least ‖O - d‖, for outputs whose every component is at most `level`."""
        with np.errstate(over="ignore"):
            gaps = np.abs(self.problem.targets) + level
        if not np.isfinite(gaps).all():
            return math.inf
        square = norms.largest_row_square(gaps[np.newaxis]).upper
        return balls.above(arb(square).sqrt() * (1 + 2.0**-52))  # the sum above was rounded


def sharp_bound(problem: Problem) -> SharpBound | NotApplicable:
    """The bound 2/Λ."""
    if fault := problem.shape_fault():
        return fault
    if unbounded := problem.unbounded(f0, f1, f2, g1, m2):
        return NotApplicable(unbounded[0])
    return SharpBound(problem)
