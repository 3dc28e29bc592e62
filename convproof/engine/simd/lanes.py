"""Numba number types that hold one float64 for each of WIDTH networks.

Arithmetic on them is LLVM vector arithmetic, so vectorisation is guaranteed. A weight is one
register (`LANES`). A signal is a `TILE` of SAMPLES registers, one for each of several samples, so
that each weight is loaded once per tile and independent chains hide the latency of an instruction.
Mixed operands are widened: a float to any vector, and lanes to a tile.
"""

import math
import operator
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils, config
from numba.extending import (
    intrinsic,
    lower_builtin,
    models,
    overload,
    register_model,
    type_callable,
)

from convproof.engine.kernel import arithmetic
from convproof.engine.kernel.arithmetic import Number
from convproof.engine.simd.options import INLINE_OPTIONS

_FEATURES = config.CPU_FEATURES
CPU_FEATURES: str = binding.get_host_cpu_features().flatten() if _FEATURES is None else _FEATURES
WIDTH = 8 if "+avx512f" in CPU_FEATURES else 4
SAMPLES = 4

_INDEX = ir.IntType(32)
_SCALARS = types.Number, types.Boolean
Emit = Callable[..., Any]  # (builder, *operands) -> LLVM value


class Vector(types.Type):  # type: ignore[misc]
    """`count` float64 values or, for a mask, truth values."""

    def __init__(self, count: int, mask: bool = False) -> None:
        self.count, self.mask = count, mask
        super().__init__(f"{'mask' if mask else 'vector'}{count}")

    def llvm(self) -> ir.VectorType:
        return ir.VectorType(ir.IntType(1) if self.mask else ir.DoubleType(), self.count)


register_model(Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.llvm()))
LANES, TILE = Vector(WIDTH), Vector(WIDTH * SAMPLES)


def fma(a: Number, b: Number, c: Number) -> Number:
    """a·b + c, in one instruction where the processor has it."""
    return a * b + c


def power_of_two(biased: Number) -> Number:
    """2**k, from a float whose lowest bits hold k + 1023."""
    return 2.0 ** (int(biased) % 2048 - 1023)


def exponent(x: Number) -> Number:
    """⌊log2 x⌋, for a positive normal x."""
    return float(math.frexp(x)[1] - 1)


def add_lanes(values: Number) -> float:
    """The sum over all lanes."""
    return float(values)


def times_i(pairs: Number) -> Number:
    """i·z, for each z whose real and imaginary parts are on adjacent lanes."""
    return 1j * pairs


def shuffle(builder: Any, vector: Any, order: Sequence[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INDEX, len(order))(list(order)))


def widen(context: Any, builder: Any, value: Any, kind: Any, count: int) -> Any:
    if not isinstance(kind, Vector):
        if not isinstance(kind, types.Boolean):
            value = context.cast(builder, value, kind, types.float64)
        value = builder.insert_element(ir.VectorType(value.type, 1)(None), value, _INDEX(0))
    held = value.type.count
    return value if held == count else shuffle(builder, value, [i % held for i in range(count)])


def _define(function: Any, arity: int, emit: Emit, result: Any = None) -> None:
    """Give `function` a meaning whenever one of its arguments is a vector.

    By default the operands are widened alike, and the result is a vector as wide. `result` may be
    "mask" instead. If it is a type, or "first" for that of the first operand, `emit` gets its
    operands as they are.
    """

    def infer(*kinds: Any) -> Any:
        counts = [kind.count for kind in kinds if isinstance(kind, Vector)]
        if not counts or not all(isinstance(kind, (Vector, *_SCALARS)) for kind in kinds):
            return None
        if result == "first":
            return types.unliteral(kinds[0])
        return result if isinstance(result, types.Type) else Vector(max(counts), result == "mask")

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if result in (None, "mask"):
            count = signature.return_type.count
            pairs = zip(values, signature.args, strict=True)
            values = [widen(context, builder, value, kind, count) for value, kind in pairs]
        return emit(builder, *values)

    # Numba reads the number of arguments from the signature of the typing function.
    typers = (lambda a: infer(a), lambda a, b: infer(a, b), lambda a, b, c: infer(a, b, c))
    type_callable(function)(lambda _: typers[arity - 1])
    for first in range(arity):  # the position of the first vector
        scalars = [types.Boolean if function is arithmetic.where else types.Number, types.Number][
            :first
        ]
        lower_builtin(function, *scalars, Vector, *[types.Any] * (arity - first - 1))(lower)


def _instruction(name: str) -> Emit:
    # `contract` allows fused multiply-adds. Other fast-math flags would break the tests for NaN.
    return lambda builder, *operands: getattr(builder, name)(*operands, flags=("contract",))


def _intrinsic(name: str) -> Emit:
    def emit(builder: Any, *operands: Any) -> Any:
        kind = operands[0].type
        signature = ir.FunctionType(kind, [kind] * len(operands))
        full_name = f"llvm.{name}.v{kind.count}f64"
        function = cgutils.get_or_insert_function(builder.module, signature, full_name)
        return builder.call(function, operands)

    return emit


def _lane_by_lane(name: str) -> Emit:
    def emit(builder: Any, *operands: Any) -> Any:
        signature = ir.FunctionType(ir.DoubleType(), [ir.DoubleType()] * len(operands))
        function = cgutils.get_or_insert_function(builder.module, signature, name)
        cells = [
            builder.bitcast(cgutils.alloca_once_value(builder, v), ir.DoubleType().as_pointer())
            for v in operands
        ]
        with cgutils.for_range(builder, _INDEX(operands[0].type.count)) as loop:
            places = [builder.gep(cell, [loop.index]) for cell in cells]
            builder.store(builder.call(function, [builder.load(p) for p in places]), places[0])
        return builder.load(builder.bitcast(cells[0], operands[0].type.as_pointer()))

    return emit


def library(name: str) -> Callable[[Number], Number]:
    """The C library's function of one argument, which takes a vector one lane at a time."""

    def function(x: Number) -> Number:
        return getattr(math, name)(x)

    _define(function, 1, _lane_by_lane(name))
    return function


def _comparison(sign: str) -> Emit:
    method = "fcmp_unordered" if sign == "!=" else "fcmp_ordered"
    return lambda builder, a, b: getattr(builder, method)(sign, a, b)


def _choose(sign: str) -> Emit:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(sign, a, b), a, b)


def _floor_divide(builder: Any, a: Any, b: Any) -> Any:
    return _intrinsic("floor")(builder, builder.fdiv(a, b))


def _samples(builder: Any, tile: Any) -> list[Any]:
    starts = range(0, tile.type.count, WIDTH)
    return [shuffle(builder, tile, range(start, start + WIDTH)) for start in starts]


def _add_product(builder: Any, total: Any, a: Any, b: Any) -> Any:
    for pair in zip(_samples(builder, a), _samples(builder, b), strict=True):
        total = _intrinsic("fmuladd")(builder, *pair, total)
    return total


def _raise_peak(builder: Any, peak: Any, tile: Any) -> Any:
    sizes, larger = _intrinsic("fabs")(builder, tile), _choose(">")
    if not isinstance(peak.type, ir.VectorType):  # the lanes hold samples of one network
        return larger(builder, _fold(builder, sizes, larger), peak)
    for sample in _samples(builder, sizes):
        peak = larger(builder, sample, peak)
    return peak


def _fold(builder: Any, vector: Any, join: Emit) -> Any:
    while (half := vector.type.count // 2) > 0:
        low, high = (shuffle(builder, vector, range(i, i + half)) for i in (0, half))
        vector = join(builder, low, high)
    return builder.extract_element(vector, _INDEX(0))


def _times_i(builder: Any, pairs: Any) -> Any:
    count = pairs.type.count
    order = [i - 1 if i % 2 else count + i + 1 for i in range(count)]
    return builder.shuffle_vector(pairs, builder.fneg(pairs), ir.VectorType(_INDEX, count)(order))


def _anywhere(builder: Any, mask: Any) -> Any:
    bits = ir.IntType(mask.type.count)
    return builder.icmp_unsigned("!=", builder.bitcast(mask, bits), bits(0))


def _power_of_two(builder: Any, biased: Any) -> Any:
    bits = ir.VectorType(ir.IntType(64), biased.type.count)
    exponent = builder.shl(builder.bitcast(biased, bits), bits([52] * bits.count))
    return builder.bitcast(exponent, biased.type)


def _exponent(builder: Any, x: Any) -> Any:
    count = x.type.count
    bits = ir.VectorType(ir.IntType(64), count)
    biased = builder.lshr(builder.bitcast(x, bits), bits([52] * count))
    shifted = builder.or_(biased, bits([0x433 << 52] * count))  # the float 2**52 + biased
    return builder.fsub(builder.bitcast(shifted, x.type), x.type([2.0**52 + 1023] * count))


@intrinsic  # type: ignore[untyped-decorator]
def polynomial(_: Any, x: Any, coefficients: Any) -> Any:
    """Horner's rule, unrolled. The highest power comes first."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        scalars = cgutils.unpack_tuple(builder, args[1])
        total, *rest = (widen(context, builder, c, types.float64, x.count) for c in scalars)
        for coefficient in rest:
            total = _intrinsic("fmuladd")(builder, total, args[0], coefficient)
        return total

    return x(x, coefficients), emit


def _on_scalars(function: Any) -> None:
    """Where no argument is a vector, a kernel uses the plain definition."""

    @wraps(function)  # Numba reads the signature
    def select(*kinds: Any) -> Any:
        return function if all(isinstance(kind, _SCALARS) for kind in kinds) else None

    overload(function, jit_options=INLINE_OPTIONS, strict=False)(select)


def _register() -> None:
    for name in ("where", "anywhere", "maximum", "minimum", "power", "zero_like"):
        _on_scalars(getattr(arithmetic, name))
    for name, instruction in (("add",) * 2, ("sub",) * 2, ("mul",) * 2, ("truediv", "div")):
        for prefix in ("", "i"):
            _define(getattr(operator, prefix + name), 2, _instruction("f" + instruction))
    signs = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}
    for name, sign in signs.items():
        _define(getattr(operator, name), 2, _comparison(sign), "mask")
    _define(exponent, 1, _exponent)
    _define(operator.pow, 2, _lane_by_lane("pow"))
    _define(operator.floordiv, 2, _floor_divide)
    _define(operator.neg, 1, _instruction("fneg"))
    _define(operator.and_, 2, lambda builder, a, b: builder.and_(a, b), "mask")
    _define(operator.or_, 2, lambda builder, a, b: builder.or_(a, b), "mask")
    _define(
        operator.invert, 1, lambda builder, a: builder.xor(a, a.type([1] * a.type.count)), "mask"
    )
    _define(abs, 1, _intrinsic("fabs"))
    _define(math.sqrt, 1, _intrinsic("sqrt"))
    _define(math.copysign, 2, _intrinsic("copysign"))
    _define(fma, 3, _intrinsic("fmuladd"))
    _define(times_i, 1, _times_i)
    _define(power_of_two, 1, _power_of_two)
    _define(arithmetic.where, 3, lambda builder, mask, a, b: builder.select(mask, a, b))
    _define(arithmetic.zero_like, 1, lambda builder, a: a.type(None))
    _define(arithmetic.maximum, 2, _choose(">"))
    _define(arithmetic.minimum, 2, _choose("<"))
    _define(arithmetic.anywhere, 1, _anywhere, types.boolean)
    _define(arithmetic.add_product, 3, _add_product, LANES)
    _define(arithmetic.raise_peak, 2, _raise_peak, "first")
    _define(add_lanes, 1, lambda builder, a: _fold(builder, a, _instruction("fadd")), types.float64)
    repeated = [*range(WIDTH)] * SAMPLES
    _define(arithmetic.per_sample, 1, lambda builder, a: shuffle(builder, a, repeated), TILE)


_register()
