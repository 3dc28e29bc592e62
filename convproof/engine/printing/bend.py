"""The second derivative of an activation on arrays: the derivative of the kernel's own f'.

Each operation of that formula carries its tangent along, so the work is a fixed multiple of the
formula's, where a symbolic second derivative can be too long to print.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from flint import arb, fmpq

from convproof.base.checks import Floats
from convproof.engine.printing.finite_form import FAR, finite_form
from convproof.formula.program import Arithmetic, program
from convproof.formula.special import erf, expit
from convproof.model.activation import Activation, T

Pair = tuple[Any, Any]  # a value and its derivative in t


@lru_cache(maxsize=256)
def bend(activation: Activation) -> Callable[[Floats], Floats]:
    """f'', which counts as zero at a corner."""
    form = finite_form(activation)
    steps = [(name, program(part)) for name, part in [*form.steps, ("slope", form.slope)]]

    def at(t: Floats) -> Floats:
        known = {T: (np.clip(t, -FAR, FAR) if form.clamped else t, 1.0)}
        for name, code in steps:
            known[name] = code.run(_PAIRS, *[known[symbol] for symbol in code.symbols])[0]
        return np.broadcast_to(known["slope"][1], np.shape(t))

    return at


def _times(a: Any, b: Any) -> Any:
    """A zero beats an overflow: what has underflowed far out fell faster than the other grew."""
    return np.where((a == 0) | (b == 0), 0.0, a * b)


def _function(f: Callable[[Any], Any], slope: Callable[[Any, Any], Any]) -> Callable[[Pair], Pair]:
    """The operation for y = f(x), given dy/dx in terms of x and y."""
    return lambda x: (y := f(x[0]), _times(slope(x[0], y), x[1]))


def _power(x: Pair, exponent: fmpq) -> Pair:
    n = float(exponent)
    return x[0] ** n, _times(n * x[0] ** (n - 1), x[1])


def _unless_zero(m: Pair, x: Pair) -> Pair:
    """Where m only passes through zero, the tangent of x stands."""
    value, tangent = (np.where((m[0] == 0) & ~np.isfinite(part), 0.0, part) for part in x)
    return value, tangent


_PAIRS: Arithmetic = {
    "rational": lambda number: (np.float64(float(arb(number))), 0.0),
    "pi": lambda: (np.float64(np.pi), 0.0),
    "add": lambda x, y: (x[0] + y[0], x[1] + y[1]),
    "mul": lambda x, y: (x[0] * y[0], _times(x[1], y[0]) + _times(x[0], y[1])),
    "power": _power,
    "maximum": lambda x, y: (np.maximum(x[0], y[0]), np.where(x[0] >= y[0], x[1], y[1])),
    "minimum": lambda x, y: (np.minimum(x[0], y[0]), np.where(x[0] <= y[0], x[1], y[1])),
    "unless_zero": _unless_zero,
    "abs": _function(np.abs, lambda x, _: np.sign(x)),
    "sign": _function(np.sign, lambda *_: 0.0),
    "exp": _function(np.exp, lambda _, y: y),
    "log": _function(np.log, lambda x, _: 1 / x),
    "logistic": _function(expit, lambda x, y: y * expit(-x)),
    "tanh": _function(np.tanh, lambda _, y: 1 - y * y),
    "atan": _function(np.arctan, lambda x, _: 1 / (1 + x * x)),
    "erf": _function(erf, lambda x, _: np.exp(-x * x) * (2 / math.sqrt(math.pi))),
    "sin": _function(np.sin, lambda x, _: np.cos(x)),
    "cos": _function(np.cos, lambda x, _: -np.sin(x)),
}
