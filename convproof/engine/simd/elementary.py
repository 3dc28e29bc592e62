"""The elementary functions on vectors, inline and with a relative error of at most 8·2⁻⁵³.

tanh, exp and the logistic function share one reduction. Write y = k·ln2/2 + r with |r| ≤ ln2/4, and
tanh r ≈ odd/even, a minimax quotient of degrees 5 and 4 with relative error 5.5e-18. Then

    exp 2y = 2**k · (even + odd)/(even - odd),

and each function is a quotient too, so it costs one division. sin, cos, atan, log and erf are
polynomials. Their rare arguments go to the C library under a mask, so no lane depends on another.
"""

import math
import operator
from typing import Any

from numba.extending import overload

from convproof.engine.kernel.arithmetic import (
    Number,
    anywhere,
    maximum,
    minimum,
    power,
    where,
    zero_like,
)
from convproof.engine.simd.jit import jitable
from convproof.engine.simd.lanes import exponent, fma, library, polynomial, power_of_two, scale
from convproof.engine.simd.options import INLINE_OPTIONS
from convproof.engine.simd.vectors import WIDTH, Vector

_P1, _P2 = 0.11109937299432386, 0.00105741908098743
_Q1, _Q2 = 0.4444327063276514, 0.015868321192073608
_HALF_LN2 = math.log(2) / 2
_HALF_LN2_HIGH, _HALF_LN2_LOW = 6.93147180369123816490e-01 / 2, 1.90821492927058770002e-10 / 2
_ROUNDER = 1.5 * 2.0**52 + 1022  # adding it rounds to an integer k, with 2**(k-1) in the low bits
_WHOLE = 1.5 * 2.0**52  # adding and subtracting it rounds to an integer
_COARSE, _LARGEST_POWER = 1.5 * 2.0**22, 4.0  # adding the first leaves 30 bits after the point
_PI_HIGH, _PI_MIDDLE, _PI_LOW = 3.1415926534682512, 1.2154201012607932e-10, 4.044532497591901e-21
# Chebyshev fits: (f(r)/r - 1)/r² and erf(r)/r in r², and erfc(x)·exp(x²) in (x - 3)/(x + 3).
# fmt: off
_SIN = (
    2.731365867494017e-15, -7.643963965925357e-13, 1.6058977114074673e-10,
    -2.505210761393476e-08, 2.7557319219139183e-06, -0.00019841269841254885,
    0.008333333333333316, -0.16666666666666666,
)
_ATAN = (
    -0.019162068915902577, 0.03921955253255129, -0.05085030492810941,
    0.058580687568615106, -0.06664502215671447, 0.07692182535116648,
    -0.09090904549884611, 0.11111111014561013, -0.14285714284657894,
    0.1999999999999548, -0.3333333333333333,
)
_ATANH = (
    0.07308903576708663, 0.07665805861027504, 0.09091446216268435,
    0.11111105544689748, 0.14285714313126918, 0.19999999999949444,
    0.3333333333333335,
)
_ERF = (
    -7.795898827002142e-10, 1.3720064546777686e-08, -1.6208483801871705e-07,
    1.6447424703317362e-06, -1.492473690741966e-05, 0.00012055294904839707,
    -0.0008548325975389692, 0.0052239776071164225, -0.02686617064323777,
    0.11283791670945006, -0.37612638903183543, 1.1283791670955126,
)
_ERFC = (
    1.2801900862962662e-06, 2.023603179641757e-06, -8.008021319412685e-06,
    -1.284889451252353e-05, 6.406182073530546e-05, 4.525472635483354e-05,
    -0.0005970623517093284, 0.0007077464443901538, 0.004269136347508256,
    -0.024392499318273194, 0.07166583719774874, -0.15011593650078744,
    0.24560380171233195, -0.32623356004303716, 0.17900115118138996,
)
# fmt: on
_library_sin, _library_cos, _library_log = map(library, ("sin", "cos", "log"))
_library_pow = library("pow", 2)


def logistic(x: Number) -> Number:
    """1/(1 + exp(-x)), without overflow."""
    small = math.exp(-abs(x))
    return (1.0 if x > 0 else small) / (1.0 + small)


@jitable
def _odd_and_even(r: Number) -> tuple[Number, Number]:
    square = r * r
    return fma(r * square, fma(square, _P2, _P1), r), fma(square, fma(square, _Q2, _Q1), 1.0)


def _tanh(x: Number) -> Number:
    y = minimum(20.0, abs(x))  # NaN passes through
    rounded = fma(y, 1 / _HALF_LN2, _ROUNDER)
    # One word of ln 2 is enough here: where k is large, tanh is flat.
    odd, even = _odd_and_even(fma(rounded - _ROUNDER, -_HALF_LN2, y))
    excess, total = power_of_two(rounded) - 0.5, even + odd
    return math.copysign(fma(excess, total, odd) / fma(excess, total, even), x)


@jitable
def _scale_in_two(x: Number, k: Number) -> Number:
    """x·2**k, in two factors, so that it can overflow or become subnormal."""
    first = fma(k, 0.5, _ROUNDER + 1.0)
    return x * power_of_two(first) * power_of_two((k - (first - _ROUNDER)) + (_ROUNDER + 2.0))


_scale = scale if WIDTH == 8 else _scale_in_two


def _exp(x: Number) -> Number:
    y = maximum(-375.0, minimum(355.0, 0.5 * x))
    k = fma(y, 1 / _HALF_LN2, _ROUNDER) - _ROUNDER
    odd, even = _odd_and_even(fma(k, -_HALF_LN2_LOW, fma(k, -_HALF_LN2_HIGH, y)))
    return _scale(fma(2.0, odd / (even - odd), 1.0), k)


def _logistic(x: Number) -> Number:
    y = maximum(-354.0, minimum(20.0, 0.5 * x))
    rounded = fma(y, 1 / _HALF_LN2, _ROUNDER)
    k = rounded - _ROUNDER
    odd, even = _odd_and_even(fma(k, -_HALF_LN2_LOW, fma(k, -_HALF_LN2_HIGH, y)))
    grown = power_of_two(rounded) * (even + odd)
    return grown / fma(0.5, even - odd, grown)


@jitable
def _odd(r: Number, coefficients: tuple[float, ...]) -> Number:
    square = r * r
    return fma(r * square, polynomial(square, coefficients), r)


@jitable
def _wave(x: Number, offset: float) -> Number:
    """sin(x + offset·π), for |x| ≤ 1e5."""
    k = (fma(x, 1 / math.pi, offset) + _WHOLE) - _WHOLE
    turns, parity = k - offset, fma(k, 0.5, _WHOLE) - _WHOLE
    r = fma(turns, -_PI_LOW, fma(turns, -_PI_MIDDLE, fma(turns, -_PI_HIGH, x)))
    return _odd(where(parity + parity == k, r, -r), _SIN)


def _sin(x: Number) -> Number:
    value, far = _wave(x, 0.0), abs(x) > 1e5
    return where(far, _library_sin(x), value) if anywhere(far) else value


def _cos(x: Number) -> Number:
    value, far = _wave(x, 0.5), abs(x) > 1e5
    return where(far, _library_cos(x), value) if anywhere(far) else value


def _atan(x: Number) -> Number:
    y = abs(x)
    low, high = y < math.sqrt(2.0) - 1.0, y > math.sqrt(2.0) + 1.0
    r = where(low, y, where(high, -1.0, y - 1.0)) / where(low, 1.0, where(high, y, y + 1.0))
    turn = where(low, 0.0, where(high, math.pi / 2, math.pi / 4))
    return math.copysign(turn + _odd(r, _ATAN), x)


@jitable
def _split_log(x: Number) -> tuple[Number, Number]:
    """k and h, with ln x = k·ln 2 + 2h and |h| ≤ ln2/4."""
    k = exponent(x * math.sqrt(2.0))
    m = x * power_of_two((_ROUNDER + 1.0) - k)
    return k, _odd((m - 1.0) / (m + 1.0), _ATANH)


def _log(x: Number) -> Number:
    k, h = _split_log(x)
    half, rare = fma(k, _HALF_LN2_HIGH, fma(k, _HALF_LN2_LOW, h)), ~((x > 1e-300) & (x < 1e300))
    return where(rare, _library_log(x), half + half) if anywhere(rare) else half + half


def _pow(x: Number, c: Number) -> Number:
    """Whole powers of 2 are taken out first, since exp would magnify their rounding."""
    k, h = _split_log(x)
    n = fma(c, k, _WHOLE) - _WHOLE
    # high·k is exact, so that its fraction is too, fused or not.
    high = (c + _COARSE) - _COARSE
    rest = fma(c - high, k, fma(high, k, -n))
    value = math.exp(fma(c + c, h, rest * math.log(2))) * power_of_two(n + (_ROUNDER + 1.0))
    rare = ~((x > 1e-75) & (x < 1e75) & (abs(c + zero_like(x)) <= _LARGEST_POWER))
    return where(rare, _library_pow(x, c), value) if anywhere(rare) else value


def _erf(x: Number) -> Number:
    y = minimum(6.0, abs(x))
    tail = math.exp(-(x * x)) * polynomial((y - 3.0) / (y + 3.0), _ERFC)
    return math.copysign(where(y < 1.0, y * polynomial(y * y, _ERF), 1.0 - tail), x)


def _on_vectors(function: Any, implementation: Any) -> None:
    def select(x):  # type: ignore[no-untyped-def]  # Numba wants both signatures alike
        return implementation if isinstance(x, Vector) else None

    overload(function, jit_options=INLINE_OPTIONS, strict=False)(select)


@overload(operator.pow, jit_options=INLINE_OPTIONS, strict=False)
@overload(power, jit_options=INLINE_OPTIONS, strict=False)
def _power(x, c):  # type: ignore[no-untyped-def]
    """A common base, such as Adam's, has its logarithm taken once."""
    if isinstance(x, Vector):
        return _pow
    if isinstance(c, Vector):
        return lambda x, c: math.exp(c * math.log(x)) if x > 0.0 else _library_pow(x, c)
    return None


_on_vectors(math.tanh, _tanh)
_on_vectors(math.exp, _exp)
_on_vectors(logistic, _logistic)
_on_vectors(math.sin, _sin)
_on_vectors(math.cos, _cos)
_on_vectors(math.atan, _atan)
_on_vectors(math.log, _log)
_on_vectors(math.erf, _erf)
