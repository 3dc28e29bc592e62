"""Numba number types that hold one float64 on each of WIDTH lanes.

Arithmetic on them is LLVM vector arithmetic, so vectorisation is guaranteed. A `Vector` is one
register (`LANES`) or several. A signal is a tile of several registers, each with other samples, so
that a weight is loaded once per tile and independent chains hide the latency of an instruction.
Mixed operands are widened: a float to every lane, and a few registers by repeating them.
"""

import math
import operator
from collections.abc import Callable, Sequence
from functools import partial, reduce, wraps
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

REGISTER = ir.VectorType(ir.DoubleType(), WIDTH)
_INDEX, _BITS = ir.IntType(32), ir.VectorType(ir.IntType(64), WIDTH)
_SCALARS = types.Number, types.Boolean
Emit = Callable[..., Any]  # (builder, *operands) -> LLVM value


class Vector(types.Type):  # type: ignore[misc]
    """`count` registers of float64 values or, for a mask, of truth values."""

    def __init__(self, count: int, mask: bool = False) -> None:
        self.count, self.mask = count, mask
        super().__init__(f"{'mask' if mask else 'vector'}{count}")

    def llvm(self) -> ir.Type:
        register = ir.VectorType(ir.IntType(1), WIDTH) if self.mask else REGISTER
        return register if self.count == 1 else ir.ArrayType(register, self.count)


register_model(Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.llvm()))
LANES = Vector(1)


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


def add_conjugate(a: Number, b: Number) -> Number:
    """conj(a - i·b), for numbers whose real and imaginary parts are on adjacent lanes."""
    return (a - 1j * b).conjugate()


@intrinsic  # type: ignore[untyped-decorator]
def lane_numbers(_: Any) -> Any:
    """0, 1, … on the lanes."""
    return LANES(), lambda *_: REGISTER([float(lane) for lane in range(WIDTH)])


def shuffle(builder: Any, a: Any, b: Any, order: Sequence[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.VectorType(_INDEX, len(order))(list(order)))


def split(builder: Any, value: Any) -> list[Any]:
    """The registers of a vector. A scalar is put on every lane of one."""
    if isinstance(value.type, ir.ArrayType):
        known: list[Any] = getattr(value, "registers", [])
        return list(known) or [builder.extract_value(value, i) for i in range(value.type.count)]
    if not isinstance(value.type, ir.VectorType):
        first = builder.insert_element(ir.VectorType(value.type, WIDTH)(None), value, _INDEX(0))
        value = shuffle(builder, first, first, [0] * WIDTH)
    return [value]


def join(builder: Any, registers: Sequence[Any]) -> Any:
    if len(registers) == 1:
        return registers[0]
    joined = cgutils.pack_array(builder, registers)
    joined.registers = registers
    return joined


def widen(context: Any, builder: Any, value: Any, kind: Any, count: int) -> list[Any]:
    if isinstance(kind, types.Number):
        value = context.cast(builder, value, kind, types.float64)
    held = split(builder, value)
    return [held[i % len(held)] for i in range(count)]


def _define(function: Any, arity: int, emit: Emit, result: Any = None) -> None:
    """Give `function` a meaning whenever one of its arguments is a vector.

    By default the operands are widened alike, `emit` gets a register of each in turn, and the
    result is a vector as wide. `result` may be "mask" instead. If it is a type, or "first" for that
    of the first operand, `emit` gets its operands as they are.
    """

    def infer(*kinds: Any) -> Any:
        counts = [kind.count for kind in kinds if isinstance(kind, Vector)]
        if not counts or not all(isinstance(kind, (Vector, *_SCALARS)) for kind in kinds):
            return None
        if result == "first":
            return types.unliteral(kinds[0])
        return result if isinstance(result, types.Type) else Vector(max(counts), result == "mask")

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if result not in (None, "mask"):
            return emit(builder, *values)
        count, pairs = signature.return_type.count, zip(values, signature.args, strict=True)
        operands = [widen(context, builder, value, kind, count) for value, kind in pairs]
        return join(builder, list(map(partial(emit, builder), *operands)))

    # Numba reads the number of arguments from the signature of the typing function.
    typers = (lambda a: infer(a), lambda a, b: infer(a, b), lambda a, b, c: infer(a, b, c))
    type_callable(function)(lambda _: typers[arity - 1])
    for first in range(arity):  # the position of the first vector
        scalars = [types.Boolean if function is arithmetic.where else types.Number, types.Number][
            :first
        ]
        lower_builtin(function, *scalars, Vector, *[types.Any] * (arity - first - 1))(lower)


def _instruction(name: str) -> Emit:
    # The flag means nothing here, but it keeps Numba from adding those of `summing`.
    return lambda builder, *operands: getattr(builder, name)(*operands, flags=("afn",))


def _multiply(builder: Any, a: Any, b: Any) -> Any:
    product = _instruction("fmul")(builder, a, b)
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
        return _intrinsic("fmuladd")(builder, first, factors[1], a)
    if factors := getattr(a, "factors", None):
        return _intrinsic("fmuladd")(builder, *factors, builder.fneg(b) if negated else b)
    return _instruction("fsub" if negated else "fadd")(builder, a, b)


def _intrinsic(name: str) -> Emit:
    def emit(builder: Any, *operands: Any) -> Any:
        signature = ir.FunctionType(REGISTER, [REGISTER] * len(operands))
        full_name = f"llvm.{name}.v{WIDTH}f64"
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
        with cgutils.for_range(builder, _INDEX(WIDTH)) as loop:
            places = [builder.gep(cell, [loop.index]) for cell in cells]
            builder.store(builder.call(function, [builder.load(p) for p in places]), places[0])
        return builder.load(builder.bitcast(cells[0], REGISTER.as_pointer()))

    return emit


def library(name: str, arity: int = 1) -> Callable[..., Number]:
    """A function of the C library, which takes a vector one lane at a time."""

    def function(*operands: Number) -> Number:
        return getattr(math, name)(*operands)

    _define(function, arity, _lane_by_lane(name))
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


def _gathering(builder: Any, sums: list[Any], tiles: list[Any], take: Emit) -> Any:
    """Take the tiles' registers in turn into `sums`, which repeat as in widening."""
    for i, operands in enumerate(zip(*(split(builder, tile) for tile in tiles), strict=True)):
        sums[i % len(sums)] = take(builder, *operands, sums[i % len(sums)])
    return join(builder, sums)


def _add_product(builder: Any, total: Any, a: Any, b: Any) -> Any:
    """If `total` is a float, the lanes hold samples too."""
    if total.type != ir.DoubleType():
        return _gathering(builder, split(builder, total), [a, b], _intrinsic("fmuladd"))
    sums = _add_product(builder, REGISTER([-0.0] * WIDTH), a, b)
    return builder.fadd(total, _add_lanes(builder, sums))


def _add_lanes(builder: Any, tile: Any) -> Any:
    return _fold(builder, tile, _instruction("fadd"))


def _raise_peak(builder: Any, peak: Any, tile: Any) -> Any:
    larger = _choose(">")
    sizes = join(builder, [_intrinsic("fabs")(builder, x) for x in split(builder, tile)])
    if peak.type == ir.DoubleType():
        return larger(builder, _fold(builder, sizes, larger), peak)
    return _gathering(builder, split(builder, peak), [sizes], larger)


def _add_conjugate(builder: Any, a: Any, b: Any) -> Any:
    swapped = shuffle(builder, b, b, [lane ^ 1 for lane in range(WIDTH)])
    return _intrinsic("fmuladd")(builder, a, REGISTER([1.0, -1.0] * (WIDTH // 2)), swapped)


def _anywhere(builder: Any, mask: Any) -> Any:
    bits = builder.bitcast(reduce(builder.or_, split(builder, mask)), ir.IntType(WIDTH))
    return builder.icmp_unsigned("!=", bits, bits.type(0))


def _power_of_two(builder: Any, biased: Any) -> Any:
    exponent = builder.shl(builder.bitcast(biased, _BITS), _BITS([52] * WIDTH))
    return builder.bitcast(exponent, REGISTER)


def _exponent(builder: Any, x: Any) -> Any:
    biased = builder.lshr(builder.bitcast(x, _BITS), _BITS([52] * WIDTH))
    shifted = builder.or_(biased, _BITS([0x433 << 52] * WIDTH))  # the float 2**52 + biased
    return builder.fsub(builder.bitcast(shifted, REGISTER), REGISTER([2.0**52 + 1023] * WIDTH))


@intrinsic  # type: ignore[untyped-decorator]
def polynomial(_: Any, x: Any, coefficients: Any) -> Any:
    """Horner's rule, unrolled. The highest power comes first."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first, *rest = (split(builder, c)[0] for c in cgutils.unpack_tuple(builder, args[1]))
        points, totals = split(builder, args[0]), [first] * x.count
        for c in rest:
            totals = list(
                map(partial(_intrinsic("fmuladd"), builder), totals, points, [c] * x.count)
            )
        return join(builder, totals)

    return x(x, coefficients), emit


def _on_scalars(function: Any) -> None:
    """Where no argument is a vector, a kernel uses the plain definition."""

    @wraps(function)  # Numba reads the signature
    def select(*kinds: Any) -> Any:
        return function if all(isinstance(kind, _SCALARS) for kind in kinds) else None

    overload(function, jit_options=INLINE_OPTIONS, strict=False)(select)


def _register() -> None:
    for name in ("where", "anywhere", "maximum", "minimum", "power", "zero_like", "add_product"):
        _on_scalars(getattr(arithmetic, name))
    basic: dict[str, Emit] = {"add": _add, "sub": partial(_add, negated=True), "mul": _multiply}
    for name, emit in (basic | {"truediv": _instruction("fdiv")}).items():
        for prefix in ("", "i"):
            _define(getattr(operator, prefix + name), 2, emit)
    signs = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}
    for name, sign in signs.items():
        _define(getattr(operator, name), 2, _comparison(sign), "mask")
    _define(exponent, 1, _exponent)
    _define(operator.floordiv, 2, _floor_divide)
    _define(operator.neg, 1, _negate)
    _define(operator.and_, 2, lambda builder, a, b: builder.and_(a, b), "mask")
    _define(operator.or_, 2, lambda builder, a, b: builder.or_(a, b), "mask")
    _define(operator.invert, 1, lambda builder, a: builder.xor(a, a.type([1] * WIDTH)), "mask")
    _define(abs, 1, _intrinsic("fabs"))
    _define(math.sqrt, 1, _intrinsic("sqrt"))
    _define(math.copysign, 2, _intrinsic("copysign"))
    _define(fma, 3, _intrinsic("fmuladd"))
    _define(add_conjugate, 2, _add_conjugate)
    _define(power_of_two, 1, _power_of_two)
    _define(arithmetic.where, 3, lambda builder, mask, a, b: builder.select(mask, a, b))
    _define(arithmetic.zero_like, 1, lambda builder, a: a.type(None))
    _define(arithmetic.maximum, 2, _choose(">"))
    _define(arithmetic.minimum, 2, _choose("<"))
    _define(arithmetic.anywhere, 1, _anywhere, types.boolean)
    _define(arithmetic.add_product, 3, _add_product, "first")
    _define(arithmetic.raise_peak, 2, _raise_peak, "first")
    _define(add_lanes, 1, _add_lanes, types.float64)


_register()
