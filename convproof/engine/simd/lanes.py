"""What arithmetic means on the vectors, and the few operations that only they have."""

import math
import operator
from collections.abc import Callable
from functools import partial, reduce, wraps
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import (
    intrinsic,
    overload,
)

from convproof.engine.kernel import arithmetic
from convproof.engine.kernel.arithmetic import Number
from convproof.engine.simd.options import INLINE_OPTIONS
from convproof.engine.simd.vectors import (
    IS_X86,
    LANES,
    REGISTER,
    SCALARS,
    WIDTH,
    Emit,
    define,
    join,
    lanes_of,
    shuffle,
    split,
    widen,
)

_INDEX, _FLOAT = ir.IntType(32), ir.DoubleType()
# An old x86 has no such instruction. On Arm, LLVM would take an "fmuladd" apart to vectorise a sum.
_FUSED = "fmuladd" if IS_X86 else "fma"


def fma(a: Number, b: Number, c: Number) -> Number:
    """a·b + c, in one instruction where the processor has it."""
    return a * b + c


def power_of_two(biased: Number) -> Number:
    """2**k, from a float whose lowest bits hold k + 1023."""
    return 2.0 ** (int(biased) % 2048 - 1023)


def scale(x: Number, k: Number) -> Number:
    """x·2**k, for a whole k. Only AVX-512 has it on vectors."""
    return math.ldexp(x, int(k))


def exponent(x: Number) -> Number:
    """⌊log2 x⌋, for a positive normal x."""
    return float(math.frexp(x)[1] - 1)


def add_lanes(values: Number) -> float:
    """The sum over all lanes."""
    return float(values)


def conjugate(z: Number) -> Number:
    """For numbers whose real and imaginary parts are on adjacent lanes."""
    return z.conjugate()


def swapped(z: Number) -> Number:
    """The same numbers with their parts exchanged."""
    return 1j * z.conjugate()


@intrinsic  # type: ignore[untyped-decorator]
def lane_numbers(_: Any) -> Any:
    """0, 1, … on the lanes."""
    return LANES(), lambda *_: REGISTER([float(lane) for lane in range(WIDTH)])


def _instruction(name: str) -> Emit:
    return lambda builder, *operands: getattr(builder, name)(*operands)


def _multiply(builder: Any, a: Any, b: Any) -> Any:
    product = builder.fmul(a, b)
    product.factors = a, b  # see `options.py`
    return product


def _negate(builder: Any, a: Any) -> Any:
    factors = getattr(a, "factors", None)
    return _multiply(builder, builder.fneg(factors[0]), factors[1]) if factors else builder.fneg(a)


def _add(builder: Any, a: Any, b: Any, negated: bool = False) -> Any:
    """Fused with a product, if it is given one.

    Left to LLVM, the choice between two products could change with the width of the vectors.
    """
    if factors := getattr(b, "factors", None):
        first = builder.fneg(factors[0]) if negated else factors[0]
        return _intrinsic(_FUSED)(builder, first, factors[1], a)
    if factors := getattr(a, "factors", None):
        return _intrinsic(_FUSED)(builder, *factors, builder.fneg(b) if negated else b)
    return builder.fsub(a, b) if negated else builder.fadd(a, b)


def _intrinsic(name: str) -> Emit:
    def emit(builder: Any, *operands: Any) -> Any:
        kind = operands[0].type
        signature = ir.FunctionType(kind, [kind] * len(operands))
        full_name = f"llvm.{name}.{'' if kind == _FLOAT else f'v{WIDTH}'}f64"
        function = cgutils.get_or_insert_function(builder.module, signature, full_name)
        return builder.call(function, operands)

    return emit


def _lane_by_lane(name: str) -> Emit:
    """By LLVM's own name for the function, so that a call whose value is not used is dropped."""

    def emit(builder: Any, *operands: Any) -> Any:
        if operands[0].type == _FLOAT:
            return _intrinsic(name)(builder, *operands)
        results = cgutils.alloca_once(builder, REGISTER, zfill=True)
        with cgutils.for_range(builder, _INDEX(WIDTH)) as loop:
            value = emit(builder, *(builder.extract_element(x, loop.index) for x in operands))
            builder.store(builder.insert_element(builder.load(results), value, loop.index), results)
        return builder.load(results)

    return emit


def library(name: str, arity: int = 1) -> Callable[..., Number]:
    """A function of the C library, which takes a vector one lane at a time."""

    def function(*operands: Number) -> Number:
        return getattr(math, name)(*operands)

    define(function, arity, _lane_by_lane(name))
    return function


def _comparison(sign: str) -> Emit:
    method = "fcmp_unordered" if sign == "!=" else "fcmp_ordered"
    return lambda builder, a, b: getattr(builder, method)(sign, a, b)


def _choose(sign: str) -> Emit:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(sign, a, b), a, b)


def _floor_divide(builder: Any, a: Any, b: Any) -> Any:
    return _intrinsic("floor")(builder, builder.fdiv(a, b))


def _fold(builder: Any, tile: Any, combine: Emit) -> Any:
    """Over all registers and lanes."""
    vector = reduce(partial(combine, builder), split(builder, tile))
    while (half := vector.type.count // 2) > 0:
        low, high = (shuffle(builder, vector, vector, range(i, i + half)) for i in (0, half))
        vector = combine(builder, low, high)
    return builder.extract_element(vector, _INDEX(0))


def _gathering(builder: Any, total: Any, pairs: list[tuple[Any, ...]], take: Emit) -> Any:
    """Take the tiles' samples in turn into `total`. If that is a float, lanes hold samples too."""
    pieces = lanes_of if total.type == _FLOAT else split
    sums, samples = pieces(builder, total), [[pieces(builder, x) for x in pair] for pair in pairs]
    for i in range(len(samples[0][0])):
        for operands in samples:
            sums[i % len(sums)] = take(builder, *(x[i] for x in operands), sums[i % len(sums)])
    return join(builder, sums)


def _add_products(builder: Any, total: Any, *factors: Any) -> Any:
    pairs = list(zip(factors[::2], factors[1::2], strict=True))
    return _gathering(builder, total, pairs, _intrinsic(_FUSED))


def _add_lanes(builder: Any, tile: Any) -> Any:
    return _fold(builder, tile, _instruction("fadd"))


def _raise_peak(builder: Any, peak: Any, tile: Any) -> Any:
    larger = _choose(">")
    sizes = join(builder, [_intrinsic("fabs")(builder, x) for x in split(builder, tile)])
    if peak.type == _FLOAT:
        return larger(builder, _fold(builder, sizes, larger), peak)
    return _gathering(builder, peak, [(sizes,)], larger)


def _conjugate(builder: Any, z: Any) -> Any:
    bits = _bits(builder, z)
    return builder.bitcast(builder.xor(bits, bits.type([0, 1 << 63] * (WIDTH // 2))), z.type)


def _swapped(builder: Any, z: Any) -> Any:
    return shuffle(builder, z, z, [lane ^ 1 for lane in range(WIDTH)])


def _bits(builder: Any, x: Any) -> Any:
    whole = ir.IntType(64)
    return builder.bitcast(x, whole if x.type == _FLOAT else ir.VectorType(whole, WIDTH))


def _anywhere(builder: Any, mask: Any) -> Any:
    bits = builder.bitcast(reduce(builder.or_, split(builder, mask)), ir.IntType(WIDTH))
    return builder.icmp_unsigned("!=", bits, bits.type(0))


def _power_of_two(builder: Any, biased: Any) -> Any:
    bits = _bits(builder, biased)
    return builder.bitcast(builder.shl(bits, bits.type(52)), biased.type)


def _scale(builder: Any, x: Any, k: Any) -> Any:
    if x.type == _FLOAT:
        return lanes_of(builder, _scale(builder, *split(builder, x), *split(builder, k)))[0]
    every_lane, usual_rounding = ir.IntType(8)(-1), _INDEX(4)
    operands = x, k, REGISTER(None), every_lane, usual_rounding
    signature = ir.FunctionType(REGISTER, [operand.type for operand in operands])
    name = "llvm.x86.avx512.mask.scalef.pd.512"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), operands)


def _exponent(builder: Any, x: Any) -> Any:
    bits = _bits(builder, x)
    biased = builder.lshr(bits, bits.type(52))
    shifted = builder.or_(biased, bits.type(0x433 << 52))  # the float 2**52 + biased
    return builder.fsub(builder.bitcast(shifted, x.type), x.type(2.0**52 + 1023))


@intrinsic  # type: ignore[untyped-decorator]
def polynomial(_: Any, x: Any, coefficients: Any) -> Any:
    """Horner's rule, unrolled. The highest power comes first."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        given = args[0], *cgutils.unpack_tuple(builder, args[1])
        points, totals, *rest = (widen(context, builder, value, x, x.count) for value in given)
        for c in rest:
            totals = list(map(partial(_intrinsic(_FUSED), builder), totals, points, c))
        return join(builder, totals)

    return x(x, coefficients), emit


def _on_scalars(function: Any) -> None:
    """Where no argument is a vector, a kernel uses the plain definition."""

    @wraps(function)  # Numba reads the signature
    def select(*kinds: Any) -> Any:
        return function if all(isinstance(kind, SCALARS) for kind in kinds) else None

    overload(function, jit_options=INLINE_OPTIONS, strict=False)(select)


def _register() -> None:
    for name in ("where", "anywhere", "maximum", "minimum", "power", "zero_like"):
        _on_scalars(getattr(arithmetic, name))
    basic: dict[str, Emit] = {"add": _add, "sub": partial(_add, negated=True), "mul": _multiply}
    for name, emit in (basic | {"truediv": _instruction("fdiv")}).items():
        for prefix in ("", "i"):
            define(getattr(operator, prefix + name), 2, emit)
    signs = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}
    for name, sign in signs.items():
        define(getattr(operator, name), 2, _comparison(sign), "mask")
    define(exponent, 1, _exponent)
    define(operator.floordiv, 2, _floor_divide)
    define(operator.neg, 1, _negate)
    define(operator.and_, 2, lambda builder, a, b: builder.and_(a, b), "mask")
    define(operator.or_, 2, lambda builder, a, b: builder.or_(a, b), "mask")
    define(operator.invert, 1, lambda builder, a: builder.not_(a), "mask")
    define(abs, 1, _intrinsic("fabs"))
    define(math.sqrt, 1, _intrinsic("sqrt"))
    define(math.copysign, 2, _intrinsic("copysign"))
    define(fma, 3, _intrinsic(_FUSED))
    define(conjugate, 1, _conjugate)
    define(swapped, 1, _swapped)
    define(power_of_two, 1, _power_of_two)
    define(scale, 2, _scale)
    define(arithmetic.where, 3, lambda builder, mask, a, b: builder.select(mask, a, b))
    define(arithmetic.zero_like, 1, lambda builder, a: a.type(None))
    define(arithmetic.maximum, 2, _choose(">"))
    define(arithmetic.minimum, 2, _choose("<"))
    define(arithmetic.anywhere, 1, _anywhere, types.boolean)
    define(arithmetic.add_product, 3, _add_products, "first")
    define(arithmetic.add_products, 5, _add_products, "first")
    define(arithmetic.raise_peak, 2, _raise_peak, "first")
    define(add_lanes, 1, _add_lanes, types.float64)


_register()
