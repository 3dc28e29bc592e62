"""The error and gradient of one sample, where a thread holds one network.

One sample cannot fill the lanes, so they run over a layer's units going forward, and along a
neuron's weights going back. The tape holds single floats. Each number gets the operations of
`backprop.py`, in their order.
"""

from convproof.base.checks import Floats
from convproof.engine.kernel.arithmetic import (
    Buffer,
    Mask,
    Number,
    per_sample,
    where,
    zero_like,
)
from convproof.engine.kernel.backprop import (
    Constants,
    Places,
    Wiring,
    chain,
    first_input,
    seed,
)
from convproof.engine.kernel.evaluation import Tiling, finish
from convproof.engine.kernel.memory import ORDER, SIGNAL, SLOPE, Bench, Plan, Row
from convproof.engine.simd.buffers import floats_from, lanes_from, view
from convproof.engine.simd.jit import jitable
from convproof.engine.simd.lanes import conjugate, lane_numbers, swapped
from convproof.engine.simd.moves import columns_of, interleaved
from convproof.engine.simd.references import reference
from convproof.engine.simd.vectors import WIDTH

_double, _broad = view(2), view(4)


@jitable
def evaluate_single(
    net: Wiring, tiling: Tiling, plan: Plan, memory: Floats, first: int, moves: bool
) -> None:
    """As `evaluate` does for the batch that starts at `first`.

    If it `moves`, the weights go along -g by `Row.LAST_LENGTH` instead, and g is not stored.
    """
    bench = reference(tiling.lay_out(memory, plan.offsets, plan.lengths))
    signal = floats_from(memory, plan.offsets[SIGNAL], plan.tape)
    slope = floats_from(memory, plan.offsets[SLOPE], plan.tape)
    columns = first_input(net.layers, net.parts) + net.parts * net.layers[0]
    row = int(memory[plan.offsets[ORDER] + first, 0]) if plan.shuffles else first
    for i in range(0, columns, WIDTH):
        lanes_from(signal, i, 1)[0] = lanes_from(plan.table, row * columns + i, 1)[0]
    _forward(net, bench.weights, signal, slope)
    twice = seed(net, signal, slope, zero_like(signal[0]))
    _backward(net, bench, signal, slope, moves)
    finish(net, plan, bench, twice, 1.0 / plan.samples)


@jitable
def _spare(tape: Buffer, count: int) -> Buffer:
    """`count` registers past the tape's end."""
    return lanes_from(tape, (len(tape) // WIDTH + 5) * WIDTH, count)


@jitable
def _inputs(net: Wiring, signal: Buffer, source: int, first: int) -> Buffer:
    """The layer's inputs and a 1 for its bias, filled up with zeros."""
    x = _spare(signal, (first - source + net.parts * net.bias + WIDTH - 1) // WIDTH)
    for v in range(len(x)):
        places = lane_numbers() + (source + v * WIDTH)
        given = lanes_from(signal, source, 0)[v]
        x[v] = where(places < first, given, where(places == first, net.bias, 0.0))
    return x


@jitable
def _activate(net: Wiring, sums: Buffer, slopes: Buffer, last: bool) -> None:
    at = Constants(net.fixed, zero_like(sums[0]))
    even = conjugate(at.zero + 1.0) > 0.0
    for v in range(len(sums)):
        other = swapped(sums[v])  # both lanes of a complex unit work out all of it
        re, im = where(even, sums[v], other), where(even, other, sums[v])
        if net.holomorphic and last:
            _put(sums, slopes, v, even, net.output_pair(re, im, at))
        elif net.holomorphic:
            _put(sums, slopes, v, even, net.pair(re, im, at))
        elif last:
            sums[v], slopes[v] = net.activate_output(sums[v])
        else:
            sums[v], slopes[v] = net.activate(sums[v])


@jitable
def _put(values: Buffer, slopes: Buffer, v: int, even: Mask, parts: tuple[Number, ...]) -> None:
    values[v], slopes[v] = where(even, parts[0], parts[1]), where(even, parts[2], parts[3])


@jitable
def _real_sums(w: Buffer, k: int, row: int, x: Buffer, sums: Buffer) -> None:
    """Of a unit for each lane of an item of `sums`. Their weights start at `k`."""
    total = per_sample(0.0, sums)
    for v in range(len(x)):
        columns, inputs = columns_of(w, k + v * WIDTH, row, sums), floats_from(x, v, 0)
        for i in range(WIDTH):
            total = total + columns[i] * inputs[i]
    sums[0] = total


@jitable
def _complex_sums(w: Buffer, k: int, row: int, x: Buffer, sums: Buffer) -> None:
    """Of WIDTH units, with their parts side by side."""
    re = im = per_sample(0.0, x)
    for v in range(len(x)):
        columns, inputs = columns_of(w, k + v * WIDTH, row, x), floats_from(x, v, 0)
        for i in range(0, WIDTH, 2):
            re = re + columns[i] * inputs[i] - columns[i + 1] * inputs[i + 1]
            im = im + columns[i + 1] * inputs[i] + columns[i] * inputs[i + 1]
    sums[0] = interleaved(re, im)


@jitable
def _add_share(parts: int, total: Number, re: Number, im: Number, x: Number) -> Number:
    """total + δ·conj(x)."""
    return total + re * conjugate(x) + im * swapped(x) if parts == 2 else total + re * x


@jitable
def _forward(net: Wiring, w: Buffer, signal: Buffer, slope: Buffer) -> None:
    parts, depth = net.parts, len(net.layers) - 1
    source, start = first_input(net.layers, parts), 0
    for layer in range(depth):
        first = source + parts * net.layers[layer]
        end, row = first + parts * net.layers[layer + 1], parts * (net.layers[layer] + net.bias)
        x, k = _inputs(net, signal, source, first), start
        for unit in range(first, end, 2 * WIDTH):  # the last may be false ones, past the layer
            if parts == 2:
                _complex_sums(w, k, row, x, _double(signal, unit, 1))
            elif end - unit > WIDTH:
                _real_sums(w, k, row, x, _double(signal, unit, 1))
            else:
                _real_sums(w, k, row, x, lanes_from(signal, unit, 1))
            k += 2 * WIDTH // parts * row
        sums = lanes_from(signal, first, (end - first + WIDTH - 1) // WIDTH)
        _activate(net, sums, lanes_from(slope, first, 0), layer == depth - 1)
        source, start = first, start + row * net.layers[layer + 1]


@jitable
def _backward(net: Wiring, bench: Bench, signal: Buffer, slope: Buffer, moves: bool) -> None:
    parts, end, after = net.parts, len(signal), len(bench.weights)
    for depth in range(len(net.layers) - 2, -1, -1):
        first = end - parts * net.layers[depth + 1]
        source, row = first - parts * net.layers[depth], parts * (net.layers[depth] + net.bias)
        layer = Places(source, first, end, after - row * net.layers[depth + 1], row)
        back = _spare(slope, (first - source + WIDTH - 1) // WIDTH if depth else 0)
        _pass_back(parts, bench.weights, slope, layer, back)
        target = bench.weights if moves else bench.gradient
        kept = lanes_from(target, after, 1)[0]  # the last row's last register reaches there
        x = _inputs(net, signal, source, first)
        _set_rows(parts, target, slope, layer, x, moves, bench.state[Row.LAST_LENGTH])
        lanes_from(target, after, 1)[0] = kept
        _chain_back(net, slope, source, back)
        end, after = first, layer.start


@jitable
def _set_rows(
    parts: int, target: Buffer, slope: Buffer, layer: Places, x: Buffer, moves: bool, length: Number
) -> None:
    """A row's last register overlaps the next row, whose load would wait for its store.

    So weights are moved in every other row, and then in the rest.
    """
    turns = 2 if moves else 1
    for turn in range(turns):
        k = layer.start + turn * layer.row
        for unit in range(layer.first + turn * parts, layer.end, turns * parts):
            re, im, own = slope[unit], slope[unit + parts - 1], lanes_from(target, k, 0)
            for v in range(len(x)):
                share = _add_share(parts, zero_like(x[v]), re, im, x[v])
                own[v] = own[v] + length * -share if moves else share
            k += turns * layer.row


@jitable
def _pass_back(parts: int, w: Buffer, slope: Buffer, layer: Places, back: Buffer) -> None:
    """Fill `back` with the derivatives by the layer's inputs."""
    for v in range(0, len(back), 4):
        sums, k = _broad(back, v, 1), layer.start + v * WIDTH
        total = per_sample(0.0, sums)
        for unit in range(layer.first, layer.end, parts):
            re, im = slope[unit], slope[unit + parts - 1]
            total, k = _add_share(parts, total, re, im, _broad(w, k, 1)[0]), k + layer.row
        sums[0] = total


@jitable
def _chain_back(net: Wiring, slope: Buffer, source: int, back: Buffer) -> None:
    """Turn the slopes from `source` on into derivatives. Those of the next layer are lost."""
    if net.holomorphic:
        floats = floats_from(back, 0, 0)
        for j in range(0, WIDTH * len(back), 2):
            chain(net, slope, source + j, True, floats[j], floats[j + 1])
    else:
        for v in range(len(back)):
            chain(net, lanes_from(slope, source, 0), v, False, back[v], back[v])
