"""Activations: a name, or a formula in t."""

from dataclasses import dataclass, field
from functools import lru_cache, reduce

import sympy as sp

from convproof.base.errors import InputError
from convproof.formula import balls, trees
from convproof.formula.holomorphic import on_pairs
from convproof.formula.program import Program
from convproof.formula.symbolic import Functions, parse_formula

T = sp.Symbol("t", real=True)
_COMPLEX = sp.Symbol("t")
MAX_TIDIED = 40  # nodes. SymPy factors higher derivatives, which encloses better but is slow

NAMED = {
    "tanh": "tanh(t)",
    "logistic": "logistic(t)",
    "sigmoid": "logistic(t)",
    "identity": "t",
    "relu": "(t + abs(t))/2",
    "leaky-relu": "(101*t + 99*abs(t))/200",  # with the slope 0.01 below 0
    "softplus": "log(1 + exp(t))",
    "gelu": "t*(1 + erf(t/sqrt(2)))/2",
    "silu": "t*logistic(t)",
}
FUNCTIONS: Functions = {
    "tanh": sp.tanh,
    "logistic": lambda x: 1 / (1 + sp.exp(-x)),
    "exp": sp.exp,
    "log": sp.log,
    "sqrt": sp.sqrt,
    "abs": sp.Abs,
    "atan": sp.atan,
    "sin": sp.sin,
    "cos": sp.cos,
    "erf": sp.erf,
}


@dataclass(frozen=True)
class Activation:
    """A real function of `T`. Two are equal when their expressions are."""

    text: str = field(compare=False)
    expression: sp.Expr = field(repr=False)

    @staticmethod
    def of(value: "str | Activation", where: str = "activation") -> "Activation":
        """The activation that a name or formula stands for. `where` is named in messages."""
        if isinstance(value, Activation):
            return value
        if not isinstance(value, str):
            raise InputError(f"{where} is {value!r}. Give a name or a formula in t, as text.")
        return _parse(" ".join(value.split()), where)

    @property
    def is_identity(self) -> bool:
        return bool(self.expression == T)

    def derivative(self, order: int = 1) -> sp.Expr:
        return _derivative(self.expression, order)

    def on_pairs(self) -> Program:
        """From the parts of a complex t to those of f(t) and f'(t)."""
        try:
            # Of a real t, SymPy has made t**2 of abs(t)**2, which is another complex function.
            on_pairs(_expression(self.text, _COMPLEX, "activation"), symbol=_COMPLEX)
            return on_pairs(self.expression, self.derivative(), symbol=T)
        except InputError as problem:
            raise InputError(f"the activation {self} is not holomorphic: {problem}") from None

    def at_zero(self) -> sp.Expr | None:
        """The exact value at 0, unless it is undefined or too deep to work out."""
        with balls.precision():
            value = balls.evaluate(self.expression, {T: 0})
        if value.is_zero():
            return sp.S.Zero
        known = value.is_finite() and not trees.is_deep(self.expression)
        return self.expression.xreplace({T: sp.S.Zero}) if known else None

    def __str__(self) -> str:
        return self.text


@lru_cache(maxsize=1024)
def _parse(text: str, where: str) -> Activation:
    expression = _expression(text, T, where)
    if T not in expression.free_symbols:
        raise InputError(f"{where} {text!r} is constant. Give a formula that depends on t.")
    return Activation(text, expression)


def _expression(text: str, t: sp.Symbol, where: str) -> sp.Expr:
    formula = NAMED.get(text.lower().replace("_", "-").replace("leakyrelu", "leaky-relu"), text)
    if formula.isidentifier() and formula != "t":
        raise InputError(
            f"{where} {text!r} is unknown. Use {', '.join(NAMED)}, or a formula in t such as "
            "'atan(t)'."
        )
    return parse_formula(formula, names={"t": t, "pi": sp.pi}, functions=FUNCTIONS, where=where)


@lru_cache(maxsize=256)
def _derivative(expression: sp.Expr, order: int) -> sp.Expr:
    if trees.size(expression) <= MAX_TIDIED:
        return sp.diff(expression, T, order)
    return reduce(trees.derivative, [T] * order, expression)
