"""Between the rows of a table and the lanes."""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from convproof.engine.kernel import arithmetic
from convproof.engine.simd.buffers import Strip, address, registers
from convproof.engine.simd.vectors import LANES, WIDTH, Vector, first_lanes, join, shuffle, split

_INTEGER = ir.IntType(64)
_BITS = (1, 2, 4)[: WIDTH.bit_length() - 1]  # of a lane's number


class Rows(types.Type):  # type: ignore[misc]
    """Rows of a table. Item i is the tile of their column i, each row on `copies` registers."""

    def __init__(self, item: Any, copies: int) -> None:
        self.item, self.copies = item, copies
        super().__init__(f"rows({item}, {copies})")


class Beside(Strip):
    """A tape whose inputs stay in `Rows`."""

    def __init__(self, tape: Strip, rows: Rows) -> None:
        super().__init__(tape.item, tape.pairs)
        self.rows, self.name = rows, f"beside({tape}, {rows})"


_FLOATS = types.CPointer(types.float64)


@register_model(Rows)
class _RowsModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Rows) -> None:
        rows = [(f"row{j}", _FLOATS) for j in range(kind.item.count // kind.copies)]
        super().__init__(manager, kind, rows)


@register_model(Beside)
class _BesideModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Beside) -> None:
        members = [("data", _FLOATS), ("size", types.intp), ("rows", kind.rows)]
        super().__init__(manager, kind, members)


@intrinsic
def rows_of(
    _: Any,
    table: Any,
    columns: Any,
    first: Any,
    last: Any,
    order: Any,
    stride: Any,
    tape: Any,
    run: Any,
) -> Any:
    """For each place from `first` up to `last`, and then for `last` again, a row of the table.

    It is row order[stride·place] or, if `stride` is 0, the place's own. It serves all of `run`.
    """
    kind = Rows(tape.item, run.count or 1)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        rows, is_ordered = [], builder.icmp_signed("!=", args[5], _INTEGER(0))
        for j in range(kind.item.count // kind.copies):
            place = builder.add(args[2], _INTEGER(j))
            place = builder.select(builder.icmp_signed("<", place, args[3]), place, args[3])
            entry = address(context, builder, order, args[4], builder.mul(place, args[5]))
            row = builder.select(is_ordered, builder.fptosi(builder.load(entry), _INTEGER), place)
            rows.append(address(context, builder, table, args[0], builder.mul(row, args[1])))
        return cgutils.make_anonymous_struct(builder, rows)

    return kind(table, *[types.intp] * 3, order, types.intp, tape, run), emit


@intrinsic
def beside(_: Any, tape: Any, rows: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        members = [*cgutils.unpack_tuple(builder, args[0]), args[1]]
        return cgutils.make_anonymous_struct(builder, members)

    return Beside(tape, rows)(tape, rows), emit


type_callable(operator.getitem)(lambda _: lambda s, i: s.item if isinstance(s, Rows) else None)
type_callable(arithmetic.inputs_of)(lambda _: lambda tape: getattr(tape, "rows", tape))


@lower_builtin(operator.getitem, Rows, types.Integer)
def _column(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    floats = [
        builder.load(builder.gep(row, [args[1]])) for row in cgutils.unpack_tuple(builder, args[0])
    ]
    copies = signature.args[0].copies
    return join(builder, [register for x in floats for register in split(builder, x) * copies])


@lower_builtin(arithmetic.inputs_of, Strip)
def _inputs_of(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.extract_value(args[0], 2) if isinstance(signature.args[0], Beside) else args[0]


@intrinsic
def transpose(_: Any, out: Any, place: Any, step: Any, source: Any, first: Any, rows: Any) -> Any:
    """For each i below WIDTH, put source[first + rows + i] at out[place + step·i].

    `rows` has a whole number on each lane, and counts floats. `out` is a strip of lanes.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        start, block = address(context, builder, source, args[3], args[4]), []
        offsets = builder.fptosi(args[5], ir.VectorType(_INTEGER, WIDTH))
        for lane in map(_INTEGER, range(WIDTH)):
            row = builder.gep(start, [builder.extract_element(offsets, lane)])
            block.append(builder.load(registers(builder, row, 1)[0], align=8))
        for i, column in enumerate(_transposed(builder, block)):
            index = builder.add(args[1], builder.mul(args[2], _INTEGER(i)))
            target = registers(builder, address(context, builder, out, args[0], index), 1)
            builder.store(column, target[0], align=8)
        return context.get_dummy_value()

    return types.none(out, types.intp, types.intp, source, types.intp, LANES), emit


@intrinsic
def columns_of(_: Any, floats: Any, first: Any, stride: Any, like: Any) -> Any:
    """A tuple of WIDTH items of `like`. Lane j of the i-th is floats[first + stride·j + i]."""
    count = like.item.count

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        start = address(context, builder, floats, *args[:2])
        rows = _rows(builder, start, args[2], Strip(LANES, WIDTH * count))
        held = [builder.load(place, align=8) for (place,) in rows]
        blocks = [_transposed(builder, held[i : i + WIDTH]) for i in range(0, len(held), WIDTH)]
        columns = [join(builder, column) for column in zip(*blocks, strict=True)]
        return context.make_tuple(builder, signature.return_type, columns)

    return types.UniTuple(like.item, WIDTH)(floats, types.intp, types.intp, like), emit


@intrinsic
def interleaved(_: Any, a: Any, b: Any) -> Any:
    """Two registers whose lanes come from `a` and `b` in turn."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        order = [lane // 2 + WIDTH * (lane % 2) for lane in range(2 * WIDTH)]
        return join(
            builder, [shuffle(builder, args[0], args[1], order[i:][:WIDTH]) for i in (0, WIDTH)]
        )

    return Vector(2)(LANES, LANES), emit


@intrinsic
def load_rows(_: Any, floats: Any, first: Any, stride: Any, like: Any) -> Any:
    """An item of `like` for each of its units. They start `stride` floats apart."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        rows = _rows(builder, address(context, builder, floats, *args[:2]), args[2], like)
        return join(builder, [builder.load(place, align=8) for row in rows for place in row])

    return Vector(like.pairs * like.item.count)(floats, types.intp, types.intp, like), emit


@intrinsic
def prefetch_rows(_: Any, floats: Any, first: Any, stride: Any, like: Any) -> Any:
    """Ask the caches for what `load_rows` would read: the last float of every two registers."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        last = address(context, builder, floats, args[0], builder.add(args[1], _INTEGER(WIDTH - 1)))
        for row in _rows(builder, last, args[2], like):
            for place in row[::-2]:
                to_write, to_keep, is_data = map(ir.IntType(32), (1, 3, 1))
                _call(builder, "llvm.prefetch.p0", place, to_write, to_keep, is_data)
        return context.get_dummy_value()

    return types.none(floats, types.intp, types.intp, like), emit


@intrinsic
def store_rows(
    _: Any, floats: Any, first: Any, stride: Any, shape: Any, values: Any, like: Any
) -> Any:
    """The way back, for no more rows and columns than `shape` has."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        rows = _rows(builder, address(context, builder, floats, *args[:2]), args[2], like)
        (count, columns), held = cgutils.unpack_tuple(builder, args[3]), split(builder, args[4])
        breadth = like.item.count
        masks = [first_lanes(builder, columns, v) for v in range(breadth)]
        # Before AVX-512, a store under a mask is slow.
        is_full = builder.icmp_signed(">=", columns, _INTEGER(breadth * WIDTH))
        with builder.if_else(is_full) as branches:
            for branch, used in zip(branches, ([None] * breadth, masks), strict=True):
                with branch:
                    for i, row in enumerate(rows):
                        with builder.if_then(builder.icmp_signed("<", _INTEGER(i), count), True):
                            for operands in zip(held[i * breadth :], row, used, strict=False):
                                _store(builder, *operands)
        return context.get_dummy_value()

    return types.none(floats, types.intp, types.intp, shape, values, like), emit


def _rows(builder: Any, start: Any, stride: Any, like: Strip) -> list[list[Any]]:
    firsts = (builder.gep(start, [builder.mul(stride, _INTEGER(i))]) for i in range(like.pairs))
    return [registers(builder, first, like.item.count) for first in firsts]


def _store(builder: Any, value: Any, place: Any, mask: Any) -> Any:
    if mask is None:
        return builder.store(value, place, align=8)
    return _call(
        builder, f"llvm.masked.store.v{WIDTH}f64.p0", value, place, ir.IntType(32)(8), mask
    )


def _call(builder: Any, name: str, *operands: Any) -> Any:
    signature = ir.FunctionType(ir.VoidType(), [operand.type for operand in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), operands)


def _transposed(builder: Any, block: list[Any]) -> list[Any]:
    for bit in _BITS:
        block = [_exchanged(builder, block, row, bit) for row in range(WIDTH)]
    return block


def _exchanged(builder: Any, block: Any, row: int, bit: int) -> Any:
    """A row of the block, once this bit of the rows' and the columns' numbers is swapped."""
    order = [(lane & ~bit | row & bit) + WIDTH * bool(lane & bit) for lane in range(WIDTH)]
    return shuffle(builder, block[row & ~bit], block[row | bit], order)
