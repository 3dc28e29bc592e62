"""Proved bounds on an activation as the kernel computes it: its size, its slope and its rounding.

A formula can cancel, so its printed source is run on short intervals that cover a range of t. Each
carries a bound on the distance between the computed and the exact value. The bounds rest on one
hypothesis: the engine's elementary functions are within `ELEMENTARY` units of rounding.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from convproof.base.checks import Floats
from convproof.engine.printing.printer import activation_source
from convproof.formula.derivative import ELEMENTARY
from convproof.formula.special import capped_exp, erf, expit
from convproof.model.activation import Activation

UNIT = 2.0**-53
LARGEST = 1e100  # of any weight or signal, since the engine flushes tiny operands to 0
_OUTWARD, _TINY = 2.0**-40, 1e-150  # cover the rounding of the bounds themselves, and underflow
_RANGES, _CELLS, _STEEPEST = (4096.0, 256.0, 16.0), 2**15, 1e4


class Accuracy(NamedTuple):
    """For |t| ≤ `limit`, f changes by at most `slope` times the change of t, and |f| is at most
    `most` and `centre` + `slope`·|t|. Its computed value is off by at most `own` + `growth`·|t|."""

    limit: float
    slope: float
    most: float
    centre: float
    own: float
    growth: float


_KNOWN = {
    "tanh": Accuracy(LARGEST, 1, 1, 0, ELEMENTARY * UNIT, 0),
    "logistic": Accuracy(LARGEST, 0.25, 1, 0.5, ELEMENTARY * UNIT, 0),
    "identity": Accuracy(LARGEST, 1, LARGEST, 0, 0, 0),
}


@lru_cache(maxsize=256)
def accuracy(activation: Activation) -> Accuracy | None:
    """None if no range around 0 has finite bounds, as where the formula is not defined on it."""
    for name, known in _KNOWN.items():
        if activation == Activation.of(name):
            return known
    names: dict[str, Any] = {"math": _MATH, "jitable": lambda function: function, **_FUNCTIONS}
    exec(activation_source("activate", activation), names)  # SymPy's print-out: no user's text
    for limit in _RANGES:
        edges = np.linspace(-limit, limit, _CELLS + 1)
        with np.errstate(all="ignore"):
            found = _Cells.of(names["activate"](_Cells(edges[:-1], edges[1:], 0.0, 1.0))[0])
            slope = float(np.max(found.carried))
            own = float(np.max(found.error / (1 + _Cells(edges[:-1], edges[1:]).least)))
        if slope <= _STEEPEST and own < 1 and np.isfinite(found.size).all():
            centre = float(found.size[_CELLS // 2])
            return Accuracy(limit, slope, float(found.size.max()), centre, own, own)
    return None


class _Cells:
    """Intervals that hold both the exact and the computed value, which are `error` apart at most.

    `carried` bounds the size of the exact value's derivative by t. Where an operation may be
    undefined, the bounds are not finite.
    """

    def __init__(self, low: Any, high: Any, error: Any = 0.0, carried: Any = 0.0) -> None:
        self.size: Floats = np.maximum(np.abs(low), np.abs(high))
        self.least: Floats = np.maximum(np.maximum(low, -high), 0.0)
        self.low, self.high, self.error, self.carried = low, high, error, carried

    @staticmethod
    def of(value: "_Cells | float") -> "_Cells":
        """A printed constant is within a few roundings of the exact one."""
        return value if isinstance(value, _Cells) else _result(value, value, 4)

    def __neg__(self) -> "_Cells":
        return _Cells(-self.high, -self.low, self.error, self.carried)

    def __abs__(self) -> "_Cells":
        return _Cells(self.least, self.size, self.error, self.carried)

    def __add__(self, other: "_Cells | float") -> "_Cells":
        b = _Cells.of(other)
        return _result(self.low + b.low, self.high + b.high, 1, (self, 1.0), (b, 1.0))

    def __mul__(self, other: "_Cells | float") -> "_Cells":
        if other is self:
            return _result(self.least**2, self.size**2, 1, (self, 2 * self.size))
        b = _Cells.of(other)
        ends = [x * y for x in (self.low, self.high) for y in (b.low, b.high)]
        low, high = np.minimum.reduce(ends), np.maximum.reduce(ends)
        return _result(low, high, 1, (self, b.size), (b, self.size))

    def __truediv__(self, other: "_Cells | float") -> "_Cells":
        b = _Cells.of(other)
        low, high = (np.where(b.least > 0, 1 / end, np.nan) for end in (b.high, b.low))
        return self * _result(low, high, 0, (b, 1 / b.least**2))

    def __rtruediv__(self, other: float) -> "_Cells":
        return _Cells.of(other) / self

    def __pow__(self, other: float) -> "_Cells":
        return _UNKNOWN

    __radd__, __rmul__ = __add__, __mul__


def _result(low: Any, high: Any, roundings: int, *operands: tuple[_Cells, Any]) -> _Cells:
    """Each operand comes with a bound on the derivative by it, over the intervals."""
    size = np.maximum(np.abs(low), np.abs(high))
    error = roundings * UNIT * size + sum(x.error * slope for x, slope in operands)
    carried = sum(x.carried * slope for x, slope in operands)
    lower, upper = (abs(end) * _OUTWARD + _TINY for end in (low, high))
    grown = 1 + _OUTWARD
    return _Cells(low - lower, high + upper, error * grown + _TINY, carried * grown)


def _rising(function: Any, slope: Callable[[_Cells], Any]) -> Callable[[_Cells], _Cells]:
    return lambda x: _result(function(x.low), function(x.high), ELEMENTARY, (x, slope(x)))


def _wave(x: _Cells) -> _Cells:
    return _result(x.low * 0 - 1, x.high * 0 + 1, ELEMENTARY, (x, 1.0))


def _maximum(first: _Cells | float, second: _Cells | float) -> _Cells:
    a, b = _Cells.of(first), _Cells.of(second)

    def larger(x: Any, y: Any) -> Any:
        return np.where(a.low > b.high, x, np.where(b.low > a.high, y, np.maximum(x, y)))

    ends = np.maximum(a.low, b.low), np.maximum(a.high, b.high)
    return _Cells(*ends, larger(a.error, b.error), larger(a.carried, b.carried))


_UNKNOWN = _Cells(-math.inf, math.inf, math.inf, math.inf)
_MATH = SimpleNamespace(
    exp=_rising(np.exp, lambda x: np.exp(x.high)),
    log=_rising(np.log, lambda x: 1 / x.low),
    sqrt=_rising(np.sqrt, lambda x: 0.5 / np.sqrt(x.low)),
    tanh=_rising(np.tanh, lambda x: np.minimum(1, 4 * np.exp(-2 * x.least))),
    atan=_rising(np.arctan, lambda x: 1 / (1 + x.least**2)),
    erf=_rising(erf, lambda x: 1.13 * np.exp(-(x.least**2))),
    sin=_wave,
    cos=_wave,
    copysign=lambda *_: _UNKNOWN,  # only slopes have it
    nan=_UNKNOWN,
    inf=_UNKNOWN,
)
_FUNCTIONS = {
    "logistic": _rising(expit, lambda x: np.minimum(0.25, np.exp(-x.least))),
    "capped_exp": _rising(capped_exp, lambda x: np.where(x.low > 0, 0.0, capped_exp(x.high))),
    "maximum": _maximum,
    "minimum": lambda a, b: -_maximum(-a, -b),
    "where": lambda _, __, value: value,  # it only puts 0 for a product whose factor is 0
}
