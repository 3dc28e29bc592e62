"""The two kinds of number that runs are replayed in: arrays of floats, and Arb balls.

In both, a value that differs between samples is an array whose first axis is the sample. On floats
a last axis holds the trials, so that one pass through the engine's source trains thousands.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache, reduce
from typing import Any

import numpy as np
from flint import arb

from convproof.engine import arithmetic
from convproof.engine.arithmetic import Number
from convproof.engine.backprop import Activate
from convproof.engine.interpreted import ball_activation
from convproof.engine.printer import as_numpy
from convproof.model import balls
from convproof.model.activation import Activation
from convproof.model.program import Arithmetic
from convproof.theory.arrays import ARRAYS


@dataclass(frozen=True, eq=False)
class Calculus:
    """`root` is the square root of a sum of squares, which rounding cannot make undefined."""

    arithmetic: Arithmetic
    number: Callable[[float], Number]
    activation: Callable[[Activation], Activate]
    root: Callable[[Number], Number]
    where: Callable[..., Number]

    def largest(self, values: Any) -> Number:
        """The largest of several numbers, or of an array over its samples."""
        return reduce(self.arithmetic["max"], values)

    def least(self, values: Any) -> Number:
        return reduce(self.arithmetic["min"], values)


def _each(function: Callable[..., Any], results: int = 1) -> Callable[..., Any]:
    """`function`, applied to each sample if an argument has several."""

    def apply(*arguments: Any) -> Any:
        if any(isinstance(argument, np.ndarray) for argument in arguments):
            return np.frompyfunc(function, len(arguments), results)(*arguments)
        return function(*arguments)

    return apply


def _is_infinite(x: arb) -> bool:
    return bool(x == arb.pos_inf())


def _smaller(a: arb, b: arb) -> arb:
    """An infinite supremum drops out of a minimum, where Arb would give up."""
    a, b = arb(a), arb(b)
    return b if _is_infinite(a) else a if _is_infinite(b) else a.min(b)


def _product(a: arb, b: arb) -> arb:
    """An infinite supremum times a positive number stays infinite."""
    for first, second in ((a, b), (b, a)):
        if _is_infinite(first) and second > 0:
            return first
    return a * b


_ON_BALLS = {
    **balls.ARITHMETIC,
    "mul": _product,
    "min": _smaller,
    "max": lambda a, b: arb(a).max(b),
}

FLOATS = Calculus(ARRAYS, np.float64, cache(as_numpy), np.sqrt, np.where)
BALLS = Calculus(
    {name: _each(function) for name, function in _ON_BALLS.items()},
    balls.ball,
    cache(lambda activation: _each(ball_activation(activation), results=2)),
    _each(lambda square: _root(arb(square))),
    arithmetic.where,
)
DECIMALS = replace(BALLS, number=lambda x: balls.ball(Fraction(repr(float(x)))))
"""Balls in which a float stands for the decimal that it prints as, so 0.1 is one tenth."""


def _root(square: arb) -> arb:
    return square.nonnegative_part().sqrt() if square.is_finite() else arb.nan()
