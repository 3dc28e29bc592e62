"""The error and gradient of one sample, where a thread holds one network.

One sample cannot fill the lanes, so they run along a neuron's weights. The tape holds plain floats.
For a complex layer with inputs x, both conj(x) and i·conj(x) are laid out with their parts side by
side. Their products with a row of weights are the two parts of its sum.
"""

from convproof.base.checks import Floats
from convproof.engine.kernel.arithmetic import (
    Buffer,
    Mask,
    Number,
    across,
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
from convproof.engine.kernel.memory import ORDER, SIGNAL, SLOPE, Plan
from convproof.engine.simd.buffers import floats_from, lanes_from, view
from convproof.engine.simd.jit import jitable
from convproof.engine.simd.lanes import add_conjugate, lane_numbers
from convproof.engine.simd.moves import add_each, row_registers
from convproof.engine.simd.references import reference
from convproof.engine.simd.vectors import WIDTH

_two, _double = view(1, pairs=2), view(2)


@jitable
def evaluate_single(net: Wiring, tiling: Tiling, plan: Plan, memory: Floats, first: int) -> None:
    """As `evaluate` does for the batch that starts at `first`."""
    bench = reference(tiling.lay_out(memory, plan.offsets, plan.lengths))
    signal = floats_from(memory, plan.offsets[SIGNAL], plan.tape)
    slope = floats_from(memory, plan.offsets[SLOPE], plan.tape)
    columns = first_input(net.layers, net.parts) + net.parts * net.layers[0]
    row = int(memory[plan.offsets[ORDER] + first, 0]) if plan.shuffles else first
    for i in range(0, columns, WIDTH):
        lanes_from(signal, i, 1)[0] = lanes_from(plan.table, row * columns + i, 1)[0]
    _forward(net, bench.weights, signal, slope)
    twice = seed(net, signal, slope, 0.0)
    _backward(net, bench.weights, bench.gradient, signal, slope)
    finish(net, plan, bench, twice, 1.0 / plan.samples)


@jitable
def _spare(tape: Buffer, count: int) -> tuple[Buffer, Buffer]:
    """Two strips of `count` registers, past the tape's end."""
    room = lanes_from(tape, (len(tape) // WIDTH + 2) * WIDTH, count)
    return room, lanes_from(room, count, count)


@jitable
def _inputs(net: Wiring, signal: Buffer, source: int, first: int) -> tuple[Buffer, Buffer]:
    """The layer's inputs and a 1 for its bias, filled up with zeros."""
    x, y = _spare(signal, (first - source + net.parts * net.bias + WIDTH - 1) // WIDTH)
    for v in range(len(x)):
        places = lane_numbers() + (source + v * WIDTH)
        given = lanes_from(signal, source, 0)[v]
        x[v] = where(places < first, given, where(places == first, net.bias, 0.0))
        if net.parts == 2:
            x[v], y[v] = add_conjugate(x[v], 0.0), add_conjugate(0.0, x[v])
    return x, y


@jitable
def _activate(net: Wiring, sums: Buffer, slopes: Buffer, last: bool) -> None:
    at = Constants(net.fixed, zero_like(sums[0]))
    even = add_conjugate(at.zero + 1.0, 0.0) > 0.0
    for v in range(len(sums)):
        swapped = add_conjugate(0.0, sums[v])  # both lanes of a complex unit work out all of it
        re, im = where(even, sums[v], swapped), where(even, swapped, sums[v])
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
def _forward(net: Wiring, w: Buffer, signal: Buffer, slope: Buffer) -> None:
    parts, depth = net.parts, len(net.layers) - 1
    source, start = first_input(net.layers, parts), 0
    for layer in range(depth):
        first = source + parts * net.layers[layer]
        end, row = first + parts * net.layers[layer + 1], parts * (net.layers[layer] + net.bias)
        x, _ = _inputs(net, signal, source, first)
        both, k = across(x, len(x) * (parts - 1), _two(x, 0, 0)), start  # x and y, or x twice
        for unit in range(first, end, WIDTH):  # the last units may be false ones, past the layer
            products = row_registers(w, k, row, parts) * both[0]
            for v in range(1, len(x)):
                products = products + row_registers(w, k + v * WIDTH, row, parts) * both[v]
            lanes_from(signal, unit, 1)[0] = add_each(products)
            k += WIDTH // parts * row
        sums = lanes_from(signal, first, (end - first + WIDTH - 1) // WIDTH)
        _activate(net, sums, lanes_from(slope, first, 0), layer == depth - 1)
        source, start = first, start + row * net.layers[layer + 1]


@jitable
def _backward(net: Wiring, w: Buffer, gradient: Buffer, signal: Buffer, slope: Buffer) -> None:
    parts, end, after = net.parts, len(signal), len(w)
    for layer in range(len(net.layers) - 2, -1, -1):
        first = end - parts * net.layers[layer + 1]
        source, row = first - parts * net.layers[layer], parts * (net.layers[layer] + net.bias)
        start = after - row * net.layers[layer + 1]
        x, y = _inputs(net, signal, source, first)
        # A row's last register overwrites the next row, which is still to come, or the next layer.
        kept, k = lanes_from(gradient, after, 1)[0], start
        for unit in range(first, end, parts):
            re, im, shares = slope[unit], slope[unit + parts - 1], lanes_from(gradient, k, 0)
            for v in range(len(x)):
                shares[v] = re * x[v] + im * y[v] if parts == 2 else re * x[v]
            k += row
        lanes_from(gradient, after, 1)[0] = kept
        if layer:
            _pass_back(net, w, slope, Places(source, first, end, start, row))
        end, after = first, start


@jitable
def _pass_back(net: Wiring, w: Buffer, slope: Buffer, layer: Places) -> None:
    """Turn the slopes of the layer's inputs into derivatives. The layer's own are lost."""
    count, twin = layer.first - layer.source, layer.row * (2 - net.parts)
    back, _ = _spare(slope, (count + WIDTH - 1) // WIDTH)
    for v in range(0, len(back), 2):
        sums, k = _double(back, v, 1), layer.start + v * WIDTH
        p = q = per_sample(0.0, sums)
        for unit in range(layer.first, layer.end, 2):
            p = p + slope[unit] * _double(w, k, 1)[0]
            if unit + 1 < layer.end:
                q = q + slope[unit + 1] * _double(w, k + twin, 1)[0]
            k += layer.row + twin
        sums[0] = add_conjugate(p, q) if net.parts == 2 else p + q
    if net.holomorphic:
        floats = floats_from(back, 0, 0)
        for j in range(0, count, 2):
            chain(net, slope, layer.source + j, True, floats[j], floats[j + 1])
    else:
        for v in range(len(back)):
            chain(net, lanes_from(slope, layer.source, 0), v, False, back[v], back[v])
