"""Theorem 3.1 of Zhang, Zhang and Wu (2009), with its constants derived from the proof.

For a split-complex L-M-1 network without biases, under (A1) (|f|, |g| and their first two
derivatives are at most c1) and (A2) (‖Re v‖ and ‖Im v‖ are at most c2 at every step), gradient
descent with 0 < η < 1/c8 never raises the error, and the gradient tends to zero.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import sympy as sp
from numpy.typing import ArrayLike

from convproof.base.checks import Floats, real_number
from convproof.model.activation import T
from convproof.model.scope import Networks
from convproof.theory import symbols
from convproof.theory.problem import NotApplicable, Problem
from convproof.theory.rules import Dot, PrintedRules, Rules, largest_of, linear_root
from convproof.theory.symbols import SUPREMA, X2, Q, c0, c1, c2, c3, c4, c5, c6, c7, c8, eta, rho2
from convproof.theory.values import (
    Constant,
    Step,
    Value,
    arrays_above,
    quotient_below,
    substituted,
    tabulate,
)

CORRECTED, PRINTED = Rules(), PrintedRules()

# The quantities of one step, (5.2). A complex vector counts as its two parts, stacked.
dw, dv, psi, v, H, z = sp.symbols("dw dv psi v H z", nonnegative=True)
mu_R, mu_I = sp.symbols("mu_R mu_I", real=True)  # μ' or μ'' of each part of the output
_MU = {mu_R: c3, mu_I: c3}  # (5.4)
_PSI = {psi: sp.sqrt(2 * c4) * dw}  # (5.5), once for each part
_ASSUMED = (
    Step(c1, sp.Max(*SUPREMA, evaluate=False), "(A1)", ("suprema confirmed in ball arithmetic",)),
    Step(c2, c2, "(A2)", ("assumed of the run",)),
)


def _c3(rules: Rules) -> Step:
    """|μ'| and |μ''| are at most c3, where μ(t) = (g(t) - d)²/2."""
    g, d = sp.Function("g")(T), sp.Symbol("d")
    bounds = {d: c0, g: c1, g.diff(T): c1, g.diff(T).diff(T): c1}
    first = ((g - d) ** 2 / 2).diff(T)
    formula = largest_of(rules.triangle(mu, bounds) for mu in (first, first.diff(T)))
    return Step(c3, formula, "(5.4), (5.10)", ("differentiate μ", "triangle"))


def _c4(rules: Rules) -> Step:
    """‖ψ^R‖² ≤ c4‖Δw‖², neuron by neuron, where ψ^R = f(U + ΔU) - f(U)."""
    dw_R, dw_I, x, y = sp.symbols("dw_R dw_I x y", nonnegative=True)
    change = rules.mean_value(Dot(dw_R, x) - Dot(dw_I, y))
    bound = rules.cauchy_schwarz(rules.triangle(change**2, {}))
    bound = rules.young(bound.xreplace({x: sp.sqrt(X2), y: sp.sqrt(X2)}), dw_R, dw_I)
    used = ("mean value", "triangle", "Cauchy–Schwarz", "Young")
    return Step(c4, rules.collect(bound, [dw_R, dw_I]), "(5.5), (5.11)", used)


def _c5(rules: Rules) -> Step:
    """δ1 ≤ c5‖Δw‖², where δ1 pairs μ' with v times the second-order remainder of f, (5.17)."""
    v_R, v_I, r_R, r_I = sp.symbols("v_R v_I r_R r_I", real=True)
    real, imaginary = sp.expand((v_R + sp.I * v_I) * (r_R + sp.I * r_I)).as_real_imag()
    remainder = rules.mean_value(Dot(dw, z), order=2)
    bounds = {**_MU, v_R: c2, v_I: c2, r_R: remainder, r_I: remainder}
    bound = rules.cauchy_schwarz(rules.triangle(Q * (mu_R * real + mu_I * imaginary), bounds))
    formula = rules.collect(bound.xreplace({z: sp.sqrt(rho2)}), [dw])
    return Step(c5, formula, "(5.7), (5.18)", ("mean value", "triangle", "Cauchy–Schwarz"))


def _c6(rules: Rules) -> Step:
    """Σ μ'·(Δv·ψ) ≤ c6‖ΔW‖²."""
    left = Q * (mu_R * Dot(dv, psi) + mu_I * Dot(dv, psi))
    bound = rules.young(rules.cauchy_schwarz(rules.triangle(left, _MU)), dv, psi)
    formula = rules.collect(bound.xreplace(_PSI), [dw, dv])
    return Step(c6, formula, "(5.8), (5.19)", ("triangle", "Cauchy–Schwarz", "Young", "(5.5)"))


def _c7(rules: Rules) -> Step:
    """Σ μ''·|ΔS|²/2 ≤ c7‖ΔW‖², where ΔS = Δv·H + v·ψ.

    Cauchy–Schwarz is applied to the complex ΔS. Bounding its two parts apart would lose a factor 2.
    """
    change = rules.cauchy_schwarz(rules.triangle(Dot(dv, H) + Dot(v, psi), {}))
    square = rules.cauchy_schwarz_square(change, [dv, psi])
    bound = rules.triangle(Q * mu_R * square / 2, {**_MU, H: sp.sqrt(2) * c0, v: sp.sqrt(2) * c2})
    formula = rules.collect(bound.xreplace(_PSI), [dw, dv])
    return Step(c7, formula, "(5.9), (5.20)", ("triangle", "Cauchy–Schwarz", "(5.5)"))


def _descent(rules: Rules) -> sp.Expr:
    """k in E(W + ΔW) - E(W) ≤ k‖ΔW‖², from the sum of the right sides of (5.6) to (5.9)."""
    step = dw**2 + dv**2
    return rules.collect(-(dv**2) / eta + (c5 - 1 / eta) * dw**2 + c6 * step + c7 * step, [dw, dv])


@dataclass(frozen=True)
class Derivation:
    """`steps` define c0 and c3 to c8 in turn. The error cannot rise if η is below `threshold`."""

    steps: tuple[Step, ...]
    threshold: sp.Expr

    @cached_property
    def formulas(self) -> dict[sp.Symbol, sp.Expr]:
        """c0 and c3 to c8, in the symbols that a claim may use."""
        return substituted(self.steps)


@lru_cache
def derive(rules: Rules = CORRECTED) -> Derivation:
    """The constants of Lemma 5.2 and the rate of (5.23), by `rules`."""
    descent = _descent(rules)
    total = sp.expand(descent + 1 / eta)
    steps = (
        Step(c0, rules.signals(), "(5.3)", ("(A1) on each hidden neuron",)),
        *(step(rules) for step in (_c3, _c4, _c5, _c6, _c7)),
        Step(c8, total, "(5.21)", ("add (5.6) to (5.9)", "collect")),
    )
    return Derivation(steps, linear_root(descent - total + c8, eta))


class PaperBound:
    """The theorem on one problem. `expression` is c8, and `values` gives its symbols but c2."""

    def __init__(self, problem: Problem, rules: Rules = CORRECTED) -> None:
        self.problem, self.printed, self.derivation = problem, rules == PRINTED, derive(rules)
        self.expression = self.derivation.formulas[c8]
        names = sorted(self.expression.free_symbols - {c2}, key=str)
        self.values = {symbol: problem[symbol].upper for symbol in names}

    def constants(self, c2: float) -> list[Constant]:
        """c0 to c8, where (A2) holds with `c2`."""
        given = {symbol: self.problem[symbol] for symbol in (*self.values, *SUPREMA)}
        given[symbols.c2] = Value.of(real_number("c2", c2, closed=True))
        first, *rest = self.derivation.steps
        return tabulate([first, *_ASSUMED, *rest], given)

    def c8(self, c2: ArrayLike) -> Floats:
        """c8 for each `c2`, rounded up."""
        return arrays_above(self.expression, self.values, {symbols.c2: c2})

    def eta(self, c2: ArrayLike) -> Floats:
        """1/c8 for each `c2`, rounded down. Every rate below it is covered."""
        return quotient_below(1.0, self.c8(c2))


def paper_bound(problem: Problem, *, printed: bool = False) -> PaperBound | NotApplicable:
    """The bound 1/c8. With `printed`, the constants are the paper's, which are false in general."""
    if reason := Networks(("split-complex",), 1, 1, bias=False).fault(problem.network):
        return NotApplicable(reason)
    return problem.a1_fault() or PaperBound(problem, PRINTED if printed else CORRECTED)
