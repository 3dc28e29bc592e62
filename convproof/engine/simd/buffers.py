"""Buffers of vectors inside a kernel: a pointer and a length, with no checks on the index.

Numba's own arrays test each index for a negative value and assume no alignment, and both cost
time in the innermost loops.
"""

import operator
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import (
    intrinsic,
    lower_builtin,
    models,
    register_model,
    type_callable,
)

from convproof.base.checks import Floats
from convproof.engine.kernel import arithmetic
from convproof.engine.simd.vectors import (
    LANES,
    REGISTER,
    WIDTH,
    Vector,
    first_lanes,
    join,
    split,
    widen,
)

_INTEGER = ir.IntType(64)


class Strip(types.Type):  # type: ignore[misc]
    """Vectors, side by side. A tape also says how many pairs of units go at once."""

    def __init__(self, item: Any, pairs: int = 1) -> None:
        self.item, self.pairs = item, pairs
        super().__init__(f"strip({item}, {pairs})")


class Sums(Strip):
    """A strip that reads as zeros while it has no length, whatever is written to it."""

    def __init__(self, strip: Strip) -> None:
        super().__init__(strip.item, strip.pairs)
        self.name = f"sums({strip})"


class Block(types.Type):  # type: ignore[misc]
    """A view whose item i joins the items i, i + stride, … of a strip, each as wide as a tile."""

    def __init__(self, strip: Strip, tape: Strip) -> None:
        self.strip, self.tape, self.item = strip, tape, Vector(tape.pairs * tape.item.count)
        super().__init__(f"block({strip}, {tape})")


@register_model(Strip)
@register_model(Sums)
@register_model(Block)
class _Model(models.StructModel):  # type: ignore[misc]
    """The size of a block is its stride."""

    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(
            manager, kind, [("data", types.CPointer(types.float64)), ("size", types.intp)]
        )


def aligned_zeros(rows: int, lanes: int = WIDTH) -> Floats:
    """A (rows, lanes) array that strips can be laid over.

    It has a cache line of padding at each end, so that two threads never write to one line.
    """
    raw = np.zeros(rows * lanes + 24)
    start = 8 + -raw.ctypes.data % 64 // 8
    return raw[start : start + rows * lanes].reshape(rows, lanes)


def address(context: Any, builder: Any, kind: Any, buffer: Any, index: Any) -> Any:
    """Of an item of a strip, or of a float of an array."""
    if isinstance(kind, types.Array):
        return builder.gep(context.make_array(kind)(context, builder, buffer).data, [index])
    floats = _INTEGER(getattr(kind, "strip", kind).item.floats)
    offset = builder.mul(index, floats, flags=["nsw"])
    return builder.gep(builder.extract_value(buffer, 0), [offset], inbounds=True)


def registers(builder: Any, first: Any, count: int) -> list[Any]:
    """Pointers to `count` registers, from that to a float on."""
    pointer = builder.bitcast(first, REGISTER.as_pointer())
    return [builder.gep(pointer, [_INTEGER(i)], inbounds=True) for i in range(count)]


@cache
def view(count: int, pairs: int = 1) -> Any:
    """(buffer, index, size) -> a strip of vectors of `count` registers.

    It starts at that item of a strip, or float of an array, and does not own its memory.
    """
    strip = Strip(Vector(count), pairs)

    def view(_: Any, buffer: Any, index: Any, size: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            first = address(context, builder, buffer, args[0], args[1])
            return cgutils.make_anonymous_struct(builder, (first, args[2]))

        return strip(buffer, types.intp, types.intp), emit

    return intrinsic(view)


floats_from, lanes_from = view(0), view(1)  # of a strip
rows_from = view(1, 1)  # the same of the memory, which a GPU holds otherwise


@intrinsic
def sums_in(_: Any, strip: Any, is_first: Any) -> Any:
    """The strip, to add to. The first terms are added to zeros, which spares a pass to clear it."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.insert_value(
            args[0], builder.select(args[1], _INTEGER(0), _INTEGER(WIDTH)), 1
        )

    return Sums(strip)(strip, types.boolean), emit


def _items(context: Any, builder: Any, signature: Any, args: Any) -> tuple[Any, list[Any]]:
    """The type of the items in memory, and where those lie that the index stands for."""
    kind = signature.args[0]
    index = context.cast(builder, args[1], signature.args[1], types.intp)
    if isinstance(kind, Strip):
        return kind.item, [address(context, builder, kind, args[0], index)]
    stride = builder.extract_value(args[0], 1)
    places = [builder.add(index, builder.mul(stride, _INTEGER(i))) for i in range(kind.tape.pairs)]
    return kind.strip.item, [address(context, builder, kind, args[0], place) for place in places]


def _indexes(buffer: Any, index: Any) -> bool:
    whole = isinstance(index, types.Integer | types.IntEnumMember)
    return isinstance(buffer, Strip | Block) and whole


type_callable(len)(lambda _: lambda s: types.intp if isinstance(s, Strip) else None)
type_callable(operator.getitem)(lambda _: lambda s, i: s.item if _indexes(s, i) else None)
type_callable(operator.setitem)(lambda _: lambda s, i, x: types.none if _indexes(s, i) else None)
type_callable(arithmetic.per_sample)(lambda _: lambda value, buffer: buffer.item)
type_callable(arithmetic.pairs_at_once)(lambda _: lambda tape: types.intp)
type_callable(arithmetic.tile_size)(lambda _: lambda tape: types.intp)
type_callable(arithmetic.strands)(lambda _: lambda strip: types.intp)
type_callable(arithmetic.in_registers)(lambda _: lambda s: s if s.item.count else Strip(LANES))
type_callable(arithmetic.across)(
    lambda _: lambda strip, stride, tape: Block(strip, tape) if tape.pairs > 1 else strip
)


@lower_builtin(len, Strip)
def _length(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.extract_value(args[0], 1)


@lower_builtin(operator.getitem, Strip, types.Any)
@lower_builtin(operator.getitem, Block, types.Any)
def _get(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    (item, places), found = _items(context, builder, signature, args), []
    if not signature.return_type.count:
        return builder.load(places[0])
    for place in places:
        if item.count:
            held = [builder.load(p, align=8) for p in registers(builder, place, item.count)]
        else:
            held = split(builder, builder.load(place))
        found += held * (signature.return_type.count // len(places) // len(held))
    if isinstance(signature.args[0], Sums):  # by a mask, since a branch would cost more
        mask = first_lanes(builder, builder.extract_value(args[0], 1))
        found = [builder.select(mask, x, REGISTER(None)) for x in found]
    return join(builder, found)


@lower_builtin(operator.setitem, Strip, types.Any, types.Any)
@lower_builtin(operator.setitem, Block, types.Any, types.Any)
def _set(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    (item, places), kind = _items(context, builder, signature, args), signature.args[2]
    if item.count:
        places = [p for place in places for p in registers(builder, place, item.count)]
    values = widen(context, builder, args[2], kind, item.count and len(places))
    for value, place in zip(values, places, strict=True):
        builder.store(value, place, align=8)
    return context.get_dummy_value()


@lower_builtin(arithmetic.per_sample, types.Any, types.Any)
def _per_sample(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    count = signature.return_type.count
    return join(builder, widen(context, builder, args[0], signature.args[0], count))


@lower_builtin(arithmetic.pairs_at_once, Strip)
def _pairs_at_once(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return _INTEGER(signature.args[0].pairs)


@lower_builtin(arithmetic.tile_size, Strip)
def _tile_size(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return _INTEGER(signature.args[0].item.count)


@lower_builtin(arithmetic.strands, Strip)
def _strands(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return _INTEGER(WIDTH if signature.args[0].item.count else 1)


@lower_builtin(arithmetic.in_registers, Strip)
def _in_registers(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    share = signature.return_type.item.floats // signature.args[0].item.floats
    size = builder.add(builder.extract_value(args[0], 1), _INTEGER(share - 1))
    return builder.insert_value(args[0], builder.udiv(size, _INTEGER(share)), 1)


@lower_builtin(arithmetic.across, Strip, types.Integer, Strip)
def _across(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    if isinstance(signature.return_type, Strip):
        return args[0]
    stride = context.cast(builder, args[1], signature.args[1], types.intp)
    return cgutils.make_anonymous_struct(builder, (builder.extract_value(args[0], 0), stride))
