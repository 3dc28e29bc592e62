"""A claim's constants as a program, and their values in any arithmetic.

Constants are never substituted into each other, so no file can make a formula grow without end.
"""

from collections.abc import Callable, Mapping, Sequence
from graphlib import TopologicalSorter
from typing import Any

import numpy as np
import sympy as sp

from convproof.base.checks import Floats
from convproof.formula.program import Arithmetic, program
from convproof.theory.claims import running
from convproof.theory.claims.comparisons import Comparison
from convproof.theory.symbols import STEP, eta
from convproof.theory.values import as_text

_LEAST_RATE, _GREATEST_RATE = 1e-100, 1e100


class Formulas:
    """Definitions, each after those that it uses. Raises `graphlib.CycleError`.

    `running` holds the sums and the like over a run that `statements` use, the inner ones first.
    """

    def __init__(
        self, definitions: Mapping[sp.Symbol, sp.Expr], statements: Sequence[sp.Expr] = ()
    ) -> None:
        graph = {name: sorted(f.free_symbols, key=_name) for name, f in definitions.items()}
        order = TopologicalSorter(graph).static_order()
        self.definitions = {name: definitions[name] for name in order if name in definitions}
        self._needs: dict[sp.Expr, frozenset[sp.Symbol]] = {}
        self._constants: dict[tuple[sp.Expr, ...], list[sp.Symbol]] = {}
        for formula in self.definitions.values():
            self.needs(formula)
        used = [self.definitions[name] for name in self.constants(*statements)]
        self.running = running.within(*used, *statements)

    def needs(self, *expressions: sp.Expr) -> frozenset[sp.Symbol]:
        """Every symbol that `expressions` use, directly or through constants. A sum uses n."""
        for expression in expressions:
            if expression not in self._needs:
                own = expression.free_symbols | (
                    {STEP["n"]} if running.within(expression) else set()
                )
                inner = [self._needs[self.definitions[x]] for x in own if x in self.definitions]
                self._needs[expression] = frozenset(own).union(*inner)
        return frozenset().union(*(self._needs[expression] for expression in expressions))

    def inputs(self, *expressions: sp.Expr) -> list[sp.Symbol]:
        """Those of `needs` that are not constants, by name."""
        return sorted(self.needs(*expressions) - self.definitions.keys(), key=_name)

    def constants(self, *expressions: sp.Expr) -> list[sp.Symbol]:
        """Those of `needs` that are constants, in order."""
        if expressions not in self._constants:
            needed = self.needs(*expressions)
            self._constants[expressions] = [name for name in self.definitions if name in needed]
        return self._constants[expressions]


def _name(symbol: sp.Symbol) -> str:
    """As SymPy prints it, which its printer takes long to do."""
    return f"_{symbol.name}" if symbol.is_Dummy else str(symbol.name)


class Evaluator:
    """`scope(expression)` is its value, where `given(name)` supplies what is not a constant."""

    def __init__(
        self, formulas: Formulas, arithmetic: Arithmetic, given: Callable[[str], Any]
    ) -> None:
        self.formulas, self.arithmetic, self.given = formulas, arithmetic, given
        self.values: dict[sp.Symbol, Any] = {}

    def __call__(self, expression: sp.Expr) -> Any:
        for name in self.formulas.constants(expression):
            if name not in self.values:
                self.values[name] = self._run(self.formulas.definitions[name])
        return self._run(expression)

    def sides(self, comparison: Comparison) -> tuple[Any, Any]:
        return self(comparison.left), self(comparison.right)

    def at_rate(self, rate: Any) -> "Evaluator":
        """This scope at another rate. What does not depend on the rate is kept."""
        scope = Evaluator(self.formulas, self.arithmetic, self.given)
        scope.values = {x: v for x, v in self.values.items() if eta not in self.formulas.needs(x)}
        scope.values[eta] = rate
        return scope

    def _run(self, expression: sp.Expr) -> Any:
        code = program(running.as_symbols(expression))
        for symbol in code.symbols:
            if symbol not in self.values:
                self.values[symbol] = self.given(symbol.name)
        return code.run(self.arithmetic, *[self.values[symbol] for symbol in code.symbols])[0]


def named(formula: sp.Expr) -> sp.Expr:
    """For printing: a claim's own constants are dummies, which SymPy marks with an underscore."""
    with sp.evaluate(False):
        return formula.xreplace({x: sp.Symbol(x.name) for x in formula.atoms(sp.Dummy)})


def spelt(formula: sp.Expr) -> str:
    """The formula as a claim file spells it."""
    return as_text(named(formula)).replace("Abs(", "abs(")


def satisfied(scope: Evaluator, comparison: Comparison) -> Any:
    """Where `comparison` holds between finite sides, in a scope of floats."""
    left, right = scope.sides(comparison)
    return comparison.holds(left, right) & np.isfinite(left) & np.isfinite(right)


def ceiling(scope: Evaluator, comparisons: Sequence[Comparison], halvings: int = 64) -> Floats:
    """The rate at which `comparisons` stop holding, in a scope of floats; infinite if none.

    One that is not solved for eta is bisected, if it holds at tiny rates and fails at huge ones.
    """
    least: Any = np.float64(np.inf)
    for comparison in comparisons:
        if eta not in scope.formulas.needs(*comparison.sides):
            continue
        if comparison.left == eta and eta not in scope.formulas.needs(comparison.right):
            least = np.minimum(least, scope(comparison.right))
        else:
            least = np.minimum(least, _bisect(scope, comparison, halvings))
    return np.asarray(least, np.float64)


def _bisect(scope: Evaluator, comparison: Comparison, halvings: int) -> Any:
    def holds(rate: Any) -> Any:
        nonlocal scope
        scope = scope.at_rate(rate)
        return comparison.holds(*scope.sides(comparison))

    low: Any = np.float64(_LEAST_RATE)
    high: Any = np.float64(_GREATEST_RATE)
    crosses = holds(low) & ~holds(high)
    if not np.any(crosses):
        return np.inf
    for _ in range(halvings):
        middle = np.sqrt(low * high)
        inside = holds(middle)
        low, high = np.where(inside, middle, low), np.where(inside, high, middle)
    return np.where(crosses, low, np.inf)
