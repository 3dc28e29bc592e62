"""Activations amplitude·base(steepness·t) + offset, and the suprema that follow from the base's."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import sympy as sp
from flint import arb

from convproof.base.checks import Floats
from convproof.engine.calculus import FLOATS, Calculus
from convproof.engine.kernel.arithmetic import Number
from convproof.engine.kernel.backprop import Activate
from convproof.formula.program import program
from convproof.model.activation import Activation, T
from convproof.theory.suprema.supremum import Supremum, supremum

_POINTS = np.sinh(np.linspace(-7.0, 7.0, 4001))  # where the float search looks for m1 and m2
_TARGETS = np.sinh(np.arange(-1024, 1025) / 32)
_BETWEEN = 1 + 2e-5  # room for a peak between two of the points


@dataclass(frozen=True, eq=False)
class Scaled:
    """Its numbers are floats, or arrays over trials."""

    base: Activation
    amplitude: Number = 1.0
    steepness: Number = 1.0
    offset: Number = 0.0

    @property
    def is_plain(self) -> bool:
        """Whether it is the base itself."""
        return not any(self._varies)

    @cached_property
    def _varies(self) -> list[bool]:
        """Whether its steepness, amplitude and offset differ from the base's."""
        changes = self.steepness - 1, self.amplitude - 1, self.offset
        return [bool(np.count_nonzero(change)) for change in changes]

    def activate(self, calculus: Calculus) -> Activate:
        base, (amplitude, steepness) = calculus.activation(self.base), self._factors(calculus)
        if self.is_plain:
            return base
        gain, offset = amplitude * steepness, calculus.number(self.offset)
        is_steep, is_tall, is_moved = self._varies

        def activate(t: Number) -> tuple[Number, Number]:
            value, slope = base(t * steepness if is_steep else t)
            value = value * amplitude if is_tall else value
            return value + offset if is_moved else value, slope * gain

        return activate

    def bend(self, calculus: Calculus, t: Number) -> Number:
        """The second derivative at `t`."""
        amplitude, steepness = self._factors(calculus)
        return _second(self.base, calculus, t * steepness) * (amplitude * steepness * steepness)

    def supremum(self, calculus: Calculus, order: int) -> Number:
        """Of the modulus of that derivative: an enclosure on balls, and an estimate on floats."""
        amplitude, steepness = self._factors(calculus)

        def scaled(size: arb) -> Number:
            number: Number = np.float64(float(size)) if calculus is FLOATS else size
            return calculus.arithmetic["mul"](number, amplitude * steepness**order)

        if order or not self._varies[2]:
            return scaled(_enclose(supremum(self.base.expression, order)))
        lift, *sides = _lifted(self.base)
        top, bottom = (scaled(_enclose(side)) - lift * amplitude for side in sides)
        offset = calculus.number(self.offset)
        return calculus.largest([top + offset, bottom - offset])

    def error_supremum(
        self, calculus: Calculus, order: int, signed: bool, target: Number
    ) -> Number:
        """Of that derivative of μ, or of its modulus, where μ = (this - target)²/2."""
        amplitude, steepness = self._factors(calculus)
        level = (target - calculus.number(self.offset)) / amplitude
        if calculus is not FLOATS:
            size = _enclose_error(self.base, order, signed, level)
        else:
            size = np.interp(level, _TARGETS, _error_table(self.base, order, signed))
        return calculus.arithmetic["mul"](size, amplitude * amplitude * steepness**order)

    def __str__(self) -> str:
        if self.is_plain:
            return self.base.text
        outer, inner = (
            "" if x == 1 else f"{shortest(x)}*" for x in (self.amplitude, self.steepness)
        )
        sign = "+" if self.offset > 0 else "-"
        offset = f" {sign} {shortest(abs(self.offset))}" * bool(self.offset)
        return f"{outer}{self.base.text.removesuffix('(t)')}({inner}t){offset}"

    def _factors(self, calculus: Calculus) -> tuple[Number, Number]:
        return calculus.number(self.amplitude), calculus.number(self.steepness)


def shortest(value: float) -> str:
    """The shortest decimal that reads back as this float."""
    plain = repr(float(value) + 0.0).removesuffix(".0")
    return (
        min(plain, np.format_float_scientific(value, trim="-"), key=len)
        if abs(value) >= 1e6
        else plain
    )


def _second(base: Activation, calculus: Calculus, t: Number) -> Number:
    return _second_derivative(base).run(calculus.arithmetic, t)[0]


@lru_cache(maxsize=256)
def _second_derivative(base: Activation) -> Number:
    return program(base.derivative(2), symbols=(T,))


@lru_cache(maxsize=256)
def _lifted(base: Activation) -> tuple[int, Supremum, Supremum]:
    """A whole number k, and the suprema of k ± `base`: a signed one is of the positive part."""
    h = base.expression
    lift = sp.ceiling(min(supremum(h, 0).upper, 1e300))
    return int(lift), supremum(lift + h, 0, signed=True), supremum(lift - h, 0, signed=True)


def _enclose(found: Supremum) -> arb:
    """Infinite if certainly unbounded, and undefined if nothing is known."""
    if found.upper == math.inf:
        return arb.pos_inf() if found.broken and "unbounded" in found.trouble else arb.nan()
    # A whole number that the function attains stays exact, so that `c1 <= 1` can hold for tanh.
    if found.upper.is_integer() and found.exact == int(found.upper):
        return arb(found.upper)
    return arb(found.lower).union(found.upper)


def _enclose_error(base: Activation, order: int, signed: bool, level: arb) -> arb:
    """The supremum moves with the target by at most that of the same derivative of `base`."""
    if not level.is_finite():
        return arb.nan()
    near = float(level)
    size = _enclose(_error_supremum(base, order, signed, near))
    if not size.is_finite() or level == near:
        return size
    return size + (level - near) * _enclose(supremum(base.expression, order)) * arb(0, 1)


def _error_supremum(base: Activation, order: int, signed: bool, target: float) -> Supremum:
    return supremum((base.expression - sp.Rational(target)) ** 2 / 2, order, signed=signed)


@lru_cache(maxsize=256)
def _error_table(base: Activation, order: int, signed: bool) -> Floats:
    """The supremum at each of `_TARGETS`. It is convex, so interpolation errs on the safe side."""
    at_zero = _error_supremum(base, order, signed, 0.0).upper
    if at_zero == math.inf:
        return np.full_like(_TARGETS, np.inf)
    with np.errstate(all="ignore"):
        value, slope = FLOATS.activation(base)(_POINTS)
        gain = slope if order == 1 else _second(base, FLOATS, _POINTS) + 0 * _POINTS
        level = gain * value + (order == 2) * slope * slope
    known = np.isfinite(level)
    level, gain = level[known], gain[known]
    if not signed:
        level, gain = np.concatenate([level, -level]), np.concatenate([gain, -gain])
    return np.array([np.max(level - gain * d) * _BETWEEN for d in _TARGETS])
