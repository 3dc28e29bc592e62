"""The constants of each method's theorem, derived from its direction and its step rule.

Every direction is d = -g + e, with ‖e‖ = s‖g‖ and x the cosine between e and g. A method is a limit
on s. From that come g·d ≤ -c‖g‖², ‖d‖ ≤ C‖g‖ and ‖d‖² ≤ C|g·d|, and from those and a bound L on
the curvature, the safe steps. The proofs are in docs/theory/methods.md.
"""

from dataclasses import dataclass
from functools import cache

import sympy as sp

from convproof.theory.rules import linear_root
from convproof.theory.symbols import eta
from convproof.theory.values import Step

L, c, C = sp.symbols("Lambda_F c_d C_d", positive=True)  # reports list them beside Λ's own c and C
tau, Delta, mu1, shrink = sp.symbols("tau Delta mu1 shrink", positive=True)
eta_max, eta_floor, gain = sp.symbols("eta_max eta_floor gain", positive=True)
DERIVED = (c, C, eta_max, eta_floor, gain)
s, x = sp.Symbol("s", nonnegative=True), sp.Symbol("x", real=True)

SLOPE = 1 - s * x  # -g·d/‖g‖²
SQUARE = 1 - 2 * s * x + s**2  # ‖d‖²/‖g‖²
CHANGE = -eta + L * C * eta**2 / 2  # at least ΔE/|g·d| on the step η·d
DECREASE = sp.factor(-c * CHANGE)  # at most -ΔE/‖g‖², where that is positive
# A trial that is shorter than the floor by a share u meets the Armijo condition by u·SPARE·‖g‖².
SPARE = (1 - mu1) * c * sp.Min(eta, eta_floor)


@dataclass(frozen=True)
class Direction:
    """s is at most `share`, which may depend on x. Constant rates below `threshold` are safe."""

    theorem: str
    share: sp.Expr
    threshold: sp.Expr

    @property
    def c(self) -> sp.Expr:
        """Descent is least steep where e points along g."""
        return sp.together(SLOPE.xreplace({s: self.share}).xreplace({x: 1}))

    @property
    def C(self) -> sp.Expr:
        """d is longest where e points against g."""
        return (1 + self.share).xreplace({x: -1})

    @property
    def steps(self) -> tuple[Step, Step]:
        return (
            Step(c, self.c, self.theorem, ("g·d ≤ -c‖g‖²",), lower=True),
            Step(C, self.C, self.theorem, ("‖d‖ ≤ C‖g‖", "‖d‖² ≤ C|g·d|")),
        )

    @property
    def rate_steps(self) -> tuple[Step, Step]:
        """For a constant rate."""
        return (
            Step(eta_max, self.threshold, self.theorem, ("every rate below it is covered",), True),
            Step(gain, DECREASE, self.theorem, ("bounds -ΔE/‖g‖² from below",), lower=True),
        )


def _root(linear: sp.Expr, unknown: sp.Symbol) -> sp.Expr:
    return sp.factor(linear_root(linear, unknown))


def _limited(theorem: str, share: sp.Expr) -> Direction:
    longest = (1 + share).xreplace({x: -1})
    return Direction(theorem, share, _root(CHANGE / eta, eta).xreplace({C: longest}))


@cache
def steepest() -> Direction:
    return _limited("Theorem C", sp.S.Zero)


@cache
def momentum() -> Direction:
    return _limited("Theorem C", tau)


@cache
def clipped() -> Direction:
    """BPCGGA keeps -g·d ≥ (1 + Δ)‖e‖‖g‖."""
    return _limited("Theorem G", _root(SLOPE - (1 + Delta) * s, s))


@cache
def polak_ribiere() -> Direction:
    """After s, the next share is at most Lη(1 + s)². A fixed point bounds them all."""
    excess = sp.Poly(L * eta * (1 + s) ** 2 - s, s)
    square, linear, constant = excess.all_coeffs()
    discriminant = sp.expand(linear**2 - 4 * square * constant)
    smaller_root = 2 * constant / (sp.sqrt(discriminant) - linear)  # in the form that cannot cancel
    return Direction("Theorem P", smaller_root, _root(discriminant, eta))


@cache
def search_steps() -> tuple[Step, Step]:
    """The floor on a backtracking step, and the least -ΔE/‖g‖² of a step that long."""
    spare = sp.Dummy(positive=True)  # 1 - mu1, kept whole so that the formula reads well
    # Every trial up to this one meets the Armijo condition.
    accepted = _root(CHANGE / eta + 1 - spare, eta).xreplace({spare: 1 - mu1})
    floor = "each step is at least this or η, whichever is less"
    gained = "bounds -ΔE/‖g‖² from below, if η ≥ eta_floor"
    return (
        Step(eta_floor, shrink * accepted, "Theorem G", (floor,), lower=True),
        Step(gain, mu1 * c * eta_floor, "Theorem G", (gained,), lower=True),
    )
