"""The error and gradient of one sample, where a thread holds one network.

One sample cannot fill the lanes, so they run along a neuron's weights. The tape holds plain floats.
For a complex layer with inputs x, both conj(x) and i·conj(x) are laid out with their parts side by
side. Their products with a row of weights are the two parts of its sum.
"""

from convproof.base.checks import Floats
from convproof.engine.kernel.arithmetic import Buffer, Mask, Number, where, zero_like
from convproof.engine.kernel.backprop import (
    Constants,
    Wiring,
    chain,
    first_input,
    seed,
)
from convproof.engine.kernel.evaluation import Tiling, finish
from convproof.engine.kernel.memory import ORDER, SIGNAL, SLOPE, Plan
from convproof.engine.simd.buffers import floats_from, lanes_from
from convproof.engine.simd.jit import jitable
from convproof.engine.simd.lanes import add_conjugate, add_lanes, lane_numbers
from convproof.engine.simd.vectors import WIDTH


@jitable
def evaluate_single(net: Wiring, tiling: Tiling, plan: Plan, memory: Floats, first: int) -> None:
    """As `evaluate` does for the batch that starts at `first`."""
    bench = tiling.lay_out(memory, plan.offsets, plan.lengths)
    signal = floats_from(memory, plan.offsets[SIGNAL], plan.tape)
    slope = floats_from(memory, plan.offsets[SLOPE], plan.tape)
    columns = first_input(net.layers, net.parts) + net.parts * net.layers[0]
    row = int(memory[plan.offsets[ORDER] + first, 0]) if plan.shuffles else first
    for i in range(0, columns, WIDTH):
        lanes_from(signal, i, 1)[0] = lanes_from(plan.table, row * columns + i, 1)[0]
    _forward(net, bench.weights, signal, slope)
    bench.total[0] = seed(net, signal, slope, 0.0)
    _backward(net, bench.weights, bench.gradient, signal, slope)
    finish(net, plan, bench, 1.0 / plan.samples)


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
    source, k = first_input(net.layers, parts), 0
    for layer in range(depth):
        first = source + parts * net.layers[layer]
        end, row = first + parts * net.layers[layer + 1], parts * (net.layers[layer] + net.bias)
        x, y = _inputs(net, signal, source, first)
        for unit in range(first, end, 2):  # a real layer's odd last unit gets a false partner
            own, partner = lanes_from(w, k, 0), lanes_from(w, k + row * (2 - parts), 0)
            p, q = own[0] * x[0], partner[0] * (y[0] if parts == 2 else x[0])
            for v in range(1, len(x)):
                p, q = p + own[v] * x[v], q + partner[v] * (y[v] if parts == 2 else x[v])
            signal[unit], signal[unit + 1] = add_lanes(p), add_lanes(q)
            k += row * (min(end - unit, 2) // parts)
        sums = lanes_from(signal, first, (end - first + WIDTH - 1) // WIDTH)
        _activate(net, sums, lanes_from(slope, first, 0), layer == depth - 1)
        source = first


@jitable
def _backward(net: Wiring, w: Buffer, gradient: Buffer, signal: Buffer, slope: Buffer) -> None:
    parts, end, after = net.parts, len(signal), len(w)
    for layer in range(len(net.layers) - 2, -1, -1):
        first = end - parts * net.layers[layer + 1]
        source, row = first - parts * net.layers[layer], parts * (net.layers[layer] + net.bias)
        start = after - row * net.layers[layer + 1]
        x, y = _inputs(net, signal, source, first)
        p, q = _spare(slope, len(x))
        for v in range(len(x)):
            p[v] = q[v] = 0.0
        # A row's last register overwrites the next row, which is still to come, or the next layer.
        kept, k = lanes_from(gradient, after, 1)[0], start
        for unit in range(first, end, parts):
            re, im = slope[unit], slope[unit + parts - 1]
            shares, own = lanes_from(gradient, k, 0), lanes_from(w, k, 0)
            for v in range(len(x)):
                shares[v] = re * x[v] + im * y[v] if parts == 2 else re * x[v]
            for v in range(len(x) if layer else 0):
                p[v] = p[v] + re * own[v]
                if parts == 2:
                    q[v] = q[v] + im * own[v]
            k += row
        lanes_from(gradient, after, 1)[0] = kept
        for v in range(len(x) if parts == 2 and layer else 0):
            p[v] = add_conjugate(p[v], q[v])
        back = floats_from(p, 0, 0)
        for j in range(0, first - source if layer else 0, 2):
            chain(net, slope, source + j, True, back[j], back[j + 1])
        end, after = first, start
