"""The bounding rules of the 2009 proof. Each returns an upper bound on what it is given.

Once bounded, a symbol stands for its modulus or norm. To change a rule, subclass `Rules`.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import sympy as sp

from convproof.theory.symbols import D, M, c1

Dot = sp.Function("dot")


@dataclass(frozen=True)
class Rules:
    """The rules as they are true."""

    def signals(self) -> sp.Expr:
        """A bound on the norm of M hidden outputs, each at most c1, and on every target."""
        return sp.Max(sp.sqrt(M * c1**2), D)

    def mean_value(self, change: sp.Expr, order: int = 1) -> sp.Expr:
        """f(u + change) less its Taylor terms below `order`, where |f'| and |f''| are ≤ c1."""
        return c1 * change**order / sp.factorial(order)

    def triangle(self, expression: sp.Expr, bounds: Mapping[sp.Expr, sp.Expr]) -> sp.Expr:
        """|a + b| ≤ |a| + |b| and |ab| = |a||b| throughout, with `bounds` on the parts."""
        if expression in bounds:
            return bounds[expression]
        if expression.is_Number:
            return abs(expression)
        if expression.is_Add or expression.is_Mul:
            return expression.func(*(self.triangle(part, bounds) for part in expression.args))
        if expression.is_Pow and expression.exp.is_positive:
            return self.triangle(expression.base, bounds) ** expression.exp
        return expression

    def cauchy_schwarz(self, expression: sp.Expr) -> sp.Expr:
        """|a·b| ≤ ‖a‖‖b‖, for each inner product in a sum of positive terms."""
        return expression.replace(Dot, lambda a, b: a * b)

    def cauchy_schwarz_square(self, linear: sp.Expr, variables: Sequence[sp.Symbol]) -> sp.Expr:
        """(Σ a·x)² ≤ (Σ a²)(Σ x²), for the square of a linear form in `variables`."""
        return sum(linear.coeff(x) ** 2 for x in variables) * sum(x**2 for x in variables)

    def young(self, expression: sp.Expr, a: sp.Expr, b: sp.Expr) -> sp.Expr:
        """ab ≤ (a² + b²)/2, in a sum of positive terms."""
        expanded = sp.expand(expression)
        weight = expanded.coeff(a * b)
        return sp.expand(expanded + weight * ((a**2 + b**2) / 2 - a * b))

    def collect(self, expression: sp.Expr, variables: Sequence[sp.Symbol]) -> sp.Expr:
        """The least c for which a sum of multiples of squares x² is at most c·Σ x²."""
        weights = [
            expression.xreplace({y: sp.Integer(y == x) for y in variables}) for x in variables
        ]
        if sp.expand(expression - sum(w * x**2 for w, x in zip(weights, variables, strict=True))):
            raise ValueError(f"{expression} is not a sum of multiples of squares")
        return largest_of(weights)


@dataclass(frozen=True)
class PrintedRules(Rules):
    """The rules as the paper applies them. These two are false in general."""

    def signals(self) -> sp.Expr:
        """(5.3) leaves out the targets."""
        return sp.sqrt(M * c1**2)

    def mean_value(self, change: sp.Expr, order: int = 1) -> sp.Expr:
        """(5.11) bounds the square of f' by c1."""
        return sp.sqrt(c1) * change if order == 1 else super().mean_value(change, order)


def linear_root(expression: sp.Expr, unknown: sp.Symbol) -> sp.Expr:
    """Where a fraction with a linear numerator is 0. SymPy's solvers import its physics package."""
    numerator = sp.expand(sp.expand(expression).as_numer_denom()[0])
    constant, term = numerator.as_independent(unknown, as_Add=True)
    slope = sp.expand(term / unknown)
    if slope == 0 or slope.has(unknown):
        raise ValueError(f"{expression} is not linear in {unknown}")
    return -constant / slope


def largest_of(terms: Iterable[sp.Expr]) -> sp.Expr:
    """The maximum, without terms that another dominates, and with common factors in front."""
    distinct = list({sp.expand(term): term for term in terms}.items())
    kept = [
        sp.factor_terms(term)
        for expanded, term in distinct
        if not any(other != expanded and (other - expanded).is_nonnegative for other, _ in distinct)
    ]
    shared = set.intersection(*(set(sp.Mul.make_args(term)) for term in kept))
    common = sp.Mul(*(factor for factor in shared if factor.is_nonnegative))
    return common * sp.Max(*(term / common for term in kept))
