"""Numba number types that hold one float64 on each of WIDTH lanes.

Arithmetic on them is LLVM vector arithmetic, so vectorisation is guaranteed. A `Vector` is one
register (`LANES`) or several. A signal is a tile of several registers, each with other samples, so
that a weight is loaded once per tile and independent chains hide the latency of an instruction.
Mixed operands are widened: a float to every lane, and a few registers by repeating them.

A vector of no registers is a single float. It takes the same instructions as a lane, which Numba's
own floats would not, so a network that has a thread to itself gets the same bits.
"""

import platform
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils, config
from numba.extending import lower_builtin, models, register_model, type_callable

from convproof.engine.kernel import arithmetic

_FEATURES = config.CPU_FEATURES
CPU_FEATURES: str = binding.get_host_cpu_features().flatten() if _FEATURES is None else _FEATURES
IS_X86 = platform.machine().lower() in ("x86_64", "amd64")
WIDTH = 8 if "+avx512f" in CPU_FEATURES else 4

REGISTER = ir.VectorType(ir.DoubleType(), WIDTH)
_INDEX = ir.IntType(32)
SCALARS = types.Number, types.Boolean
Emit = Callable[..., Any]  # (builder, *operands) -> LLVM value


class Vector(types.Type):  # type: ignore[misc]
    """`count` registers of float64 values or, for a mask, of truth values."""

    def __init__(self, count: int, mask: bool = False) -> None:
        self.count, self.mask = count, mask
        super().__init__(f"{'mask' if mask else 'vector'}{count}")

    def llvm(self) -> ir.Type:
        lane = ir.IntType(1) if self.mask else ir.DoubleType()
        register = ir.VectorType(lane, WIDTH)
        return (
            ir.ArrayType(register, self.count) if self.count > 1 else (lane, register)[self.count]
        )

    @property
    def floats(self) -> int:
        return WIDTH * self.count or 1


register_model(Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.llvm()))
LANES = Vector(1)


def shuffle(builder: Any, a: Any, b: Any, order: Sequence[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.VectorType(_INDEX, len(order))(list(order)))


def first_lanes(builder: Any, count: Any, skipped: int = 0) -> Any:
    """The mask of the first `count` floats, in a register that follows `skipped` others."""
    (limit,) = split(builder, count)
    places = limit.type([skipped * WIDTH + lane for lane in range(WIDTH)])
    return builder.icmp_signed("<", places, limit)


def split(builder: Any, value: Any) -> list[Any]:
    """The registers of a vector. A scalar is put on every lane of one."""
    if isinstance(value.type, ir.ArrayType):
        known: list[Any] = getattr(value, "registers", [])
        return list(known) or [builder.extract_value(value, i) for i in range(value.type.count)]
    if not isinstance(value.type, ir.VectorType):
        factors = getattr(value, "factors", ())
        first = builder.insert_element(ir.VectorType(value.type, WIDTH)(None), value, _INDEX(0))
        value = shuffle(builder, first, first, [0] * WIDTH)
        value.factors = [split(builder, factor)[0] for factor in factors]
    return [value]


def lanes_of(builder: Any, value: Any) -> list[Any]:
    """The floats of a vector, in order."""
    if value.type == ir.DoubleType():
        return [value]
    return [
        builder.extract_element(x, _INDEX(i)) for x in split(builder, value) for i in range(WIDTH)
    ]


def join(builder: Any, registers: Sequence[Any]) -> Any:
    if len(registers) == 1:
        return registers[0]
    joined = cgutils.pack_array(builder, registers)
    joined.registers = registers
    return joined


def widen(context: Any, builder: Any, value: Any, kind: Any, count: int) -> list[Any]:
    if isinstance(kind, types.Number):
        value = context.cast(builder, value, kind, types.float64)
    if not count:
        return [value]
    held = split(builder, value)
    return [held[i % len(held)] for i in range(count)]


def define(function: Any, arity: int, emit: Emit, result: Any = None) -> None:
    """Give `function` a meaning whenever one of its arguments is a vector.

    By default the operands are widened alike, `emit` gets a register of each in turn, and the
    result is a vector as wide. `result` may be "mask" instead. If it is a type, or "first" for that
    of the first operand, `emit` gets its operands as they are.
    """

    def infer(*kinds: Any) -> Any:
        counts = [kind.count for kind in kinds if isinstance(kind, Vector)]
        if not counts or not all(isinstance(kind, (Vector, *SCALARS)) for kind in kinds):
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
    typers = {
        1: lambda a: infer(a),
        2: lambda a, b: infer(a, b),
        3: lambda a, b, c: infer(a, b, c),
        5: lambda a, b, c, d, e: infer(a, b, c, d, e),
    }
    type_callable(function)(lambda _: typers[arity])
    scalars = [types.Boolean if function is arithmetic.where else types.Number, types.Number]
    for first in range(min(arity, 3)):  # the position of the first vector
        lower_builtin(function, *scalars[:first], Vector, *[types.Any] * (arity - first - 1))(lower)
