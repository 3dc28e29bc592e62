"""The operations of a printed rule, as a kernel knows them: on lanes, and on plain floats."""

import builtins
import math

from convproof.engine.kernel import arithmetic
from convproof.engine.kernel.arithmetic import Mask, Number, where
from convproof.engine.simd.jit import jitable

sqrt = root = math.sqrt
exp, log, tanh, erf = math.exp, math.log, math.tanh, math.erf
sin, cos, atan = math.sin, math.cos, math.atan
abs, min, max, pow = builtins.abs, arithmetic.minimum, arithmetic.maximum, arithmetic.power


@jitable
def less(a: Number, b: Number) -> Mask:
    return a < b


@jitable
def less_equal(a: Number, b: Number) -> Mask:
    return a <= b


@jitable
def equal(a: Number, b: Number) -> Mask:
    return a == b


@jitable
def both(a: Mask, b: Mask) -> Mask:
    return a & b


@jitable
def either(a: Mask, b: Mask) -> Mask:
    return a | b


@jitable
def div(top: Number, bottom: Number) -> Number:
    """A method's quotient whose divisor all weights share. Its reciprocal then leaves the loop."""
    return top * (1.0 / bottom)


@jitable
def ratio(top: Number, bottom: Number) -> Number:
    return where(bottom == 0.0, 0.0, top / bottom)


@jitable
def sign(x: Number) -> Number:
    return where(x > 0.0, 1.0, where(x < 0.0, -1.0, x))  # NaN passes through


@jitable
def floor(x: Number) -> Number:
    return x // 1.0


@jitable
def times(a: Number, b: Number) -> Number:
    """Zero where `a` is, even if `b` is not finite."""
    return where(a == 0.0, 0.0, a * b)


@jitable
def softplus(x: Number) -> Number:
    return max(0.0, x) + log(1.0 + exp(-abs(x)))


@jitable
def capped_exp(x: Number) -> Number:
    """exp(min(x, 0))."""
    return where(x > 0.0, 1.0, exp(-abs(x)))


@jitable
def logistic(x: Number) -> Number:
    return capped_exp(x) / (1.0 + exp(-abs(x)))
