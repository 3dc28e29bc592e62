"""Backpropagation for one sample, written once for any number type.

Complex values are adjacent (real, imaginary) pairs. The tape has two buffers with one index:

    signal   the targets, the sample's weight in the sum, the inputs, then each layer's outputs
    slope    each unit's activation slope, which `backward` turns into dE/d(its input)

For an L-M-1 split-complex network, `forward` is (2.2)-(2.6) of the 2009 paper, and `backward`
adds one sample's terms to (2.10)-(2.13).

Where several pairs of units go at once, the last group of a layer may reach past it. It then reads
weights that are not its own, and writes to places that are not yet, or no longer, in use.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from convproof.engine.kernel.arithmetic import (
    Buffer,
    Number,
    across,
    add_product,
    add_products,
    inputs_of,
    pairs_at_once,
    per_sample,
)
from convproof.engine.simd.jit import jitable

Activate = Callable[[Number], tuple[Number, Number]]  # u -> f(u), f'(u)


class Constants(NamedTuple):
    """What printed formulas take their numbers from."""

    fixed: Buffer
    zero: Number


class Outputs(NamedTuple):
    """What a printed loss may look at: `size` outputs from `first` on, and their targets."""

    signal: Buffer
    slope: Buffer
    first: int
    size: int
    weight: Number
    fixed: Buffer
    zero: Number


class Places(NamedTuple):
    """A layer's inputs lie on the tape from `source`, and its outputs from `first` up to `end`."""

    source: int
    first: int
    end: int
    start: int  # of its weights
    row: int  # real weights of one neuron


@jitable
def first_input(layers: Sequence[int], parts: int) -> int:
    """Where on the tape the inputs start."""
    return parts * layers[len(layers) - 1] + 1


def tape_length(layers: Sequence[int], parts: int) -> int:
    return first_input(layers, parts) + parts * sum(layers)


@jitable
def _partner(parts: int, place: int, end: int, row: int) -> tuple[int, int]:
    """The place on the tape that is worked on with `place`, and how far on its weights lie.

    It is the imaginary part, or the next real unit: one alone would leave the processor waiting
    for its own sums. An odd last unit has none, and gives 0.
    """
    if parts == 2:
        return place + 1, 1
    return (place + 1, row) if place + 1 < end else (place, 0)


@jitable
def forward(net: "Wiring", w: Buffer, signal: Buffer, slope: Buffer, zero: Number) -> None:
    """Fill the tape, from the inputs that are on it."""
    parts, depth = net.parts, len(net.layers) - 1
    source, start, sums = first_input(net.layers, parts), 0, across(signal, 2, signal)
    group, nought, inputs = pairs_at_once(signal), per_sample(zero, sums), inputs_of(signal)
    for layer in range(depth):
        first = source + parts * net.layers[layer]
        end = first + parts * net.layers[layer + 1]
        unit, row = first, parts * (net.layers[layer] + net.bias)
        weights, base = across(w, 2 // parts * row, signal), start
        while unit < end:
            other, twin = _partner(parts, unit, end, row)
            re = im = nought
            j, k = source, base
            while j < first:
                re = re + weights[k] * inputs[j]
                if twin:
                    im = im + weights[k + twin] * inputs[j]
                if parts == 2:
                    re = re - weights[k + 1] * inputs[j + 1]
                    im = im + weights[k] * inputs[j + 1]
                j, k = j + parts, k + parts
            if net.bias:
                re = re + weights[k]
                if twin:
                    im = im + weights[k + twin]
            sums[unit] = re
            if twin:
                sums[other] = im
            unit, base = unit + 2 * group, base + 2 // parts * group * row
        if net.holomorphic:
            _activate_pairs(net, signal, slope, first, end, layer == depth - 1, zero)
        elif layer < depth - 1:
            for unit in range(first, end):
                signal[unit], slope[unit] = net.activate(signal[unit])
        else:
            for unit in range(first, end):
                signal[unit], slope[unit] = net.activate_output(signal[unit])
        source, start = first, start + row * net.layers[layer + 1]


@jitable
def _activate_pairs(
    net: "Wiring", signal: Buffer, slope: Buffer, first: int, end: int, last: bool, zero: Number
) -> None:
    at = Constants(net.fixed, per_sample(zero, signal))
    for i in range(first, end, 2):
        re, im = signal[i], signal[i + 1]
        if last:
            signal[i], signal[i + 1], slope[i], slope[i + 1] = net.output_pair(re, im, at)
        else:
            signal[i], signal[i + 1], slope[i], slope[i + 1] = net.pair(re, im, at)


@jitable
def chain(net: "Wiring", slope: Buffer, j: int, both: bool, re: Number, im: Number) -> None:
    """From the derivative by a unit's output to that by its input: at j, and if `both` at j + 1."""
    if net.holomorphic:  # times the conjugate of f'
        a, b = slope[j], slope[j + 1]
        slope[j], slope[j + 1] = a * re + b * im, a * im - b * re
    else:
        slope[j] = slope[j] * re
        if both:
            slope[j + 1] = slope[j + 1] * im


@jitable
def seed(net: "Wiring", signal: Buffer, slope: Buffer, zero: Number) -> Number:
    """Start the way back at the outputs, and return twice each sample's loss.

    A loss of the user's leaves the size of its slope and of its rounding after the head of `slope`.
    """
    parts = net.parts
    outputs = parts * net.layers[len(net.layers) - 1]
    first, weight, twice = len(signal) - outputs, signal[outputs], per_sample(zero, signal)
    if net.has_loss:
        at = Outputs(signal, slope, first, outputs, weight, net.fixed, twice)
        loss, steepness, rounding = net.loss(at)
        if net.errs:
            slope[outputs], slope[outputs + 1] = steepness, rounding
        twice = twice + (loss + loss) * weight
    i = 0
    while i < outputs:
        if net.has_loss:
            re, im = slope[i], slope[i + parts - 1]
        else:
            re = im = (signal[first + i] - signal[i]) * weight
            twice = twice + re * re
            if parts == 2:
                im = (signal[first + i + 1] - signal[i + 1]) * weight
                twice = twice + im * im
        chain(net, slope, first + i, parts == 2, re, im)
        i += parts
    return twice


@jitable
def backward(
    net: "Wiring", w: Buffer, gradient: Buffer, signal: Buffer, slope: Buffer, zero: Number
) -> Number:
    """After `forward`, add the sample's share to `gradient`, and return twice its loss."""
    parts, depth = net.parts, len(net.layers) - 1
    outputs = parts * net.layers[depth]
    first, start = len(signal) - outputs, len(w)
    weight, twice = signal[outputs], seed(net, signal, slope, zero)
    weights, sums = across(w, 2, signal), across(slope, 2, signal)
    group, nought, inputs = pairs_at_once(signal), per_sample(zero, sums), inputs_of(signal)
    for layer in range(depth - 1, -1, -1):
        source, end = first - parts * net.layers[layer], first + parts * net.layers[layer + 1]
        row = parts * (net.layers[layer] + net.bias)
        start -= row * net.layers[layer + 1]
        done = net.add_panels(net, gradient, signal, slope, Places(source, first, end, start, row))
        unit, k = first, start
        while not done and unit < end:
            other, twin = _partner(parts, unit, end, row)
            re, im = slope[unit], slope[other]
            j = source
            while j < first:
                x, y = inputs[j], inputs[j + parts - 1]
                # Both are loaded before either is stored, so that their sums can overlap.
                if parts == 2:
                    a = add_products(gradient[k], re, x, im, y)
                    gradient[k], gradient[k + 1] = a, add_products(gradient[k + 1], -re, y, im, x)
                elif twin:
                    a, b = add_product(gradient[k], re, x), add_product(gradient[k + twin], im, x)
                    gradient[k], gradient[k + twin] = a, b
                else:
                    gradient[k] = add_product(gradient[k], re, x)
                j, k = j + parts, k + parts
            if net.bias:
                gradient[k] = add_product(gradient[k], re, weight)
                if twin:
                    gradient[k + twin] = add_product(gradient[k + twin], im, weight)
                k += parts
            unit, k = unit + 2, k + (twin if parts == 1 else 0)
        j = source
        while layer > 0 and j < first:
            re = im = nought
            unit, k, both = first, start + j - source, parts == 2 or j + 1 < first
            while unit < end:
                re = re + weights[k] * slope[unit]
                if parts == 2:
                    im = im - weights[k + 1] * slope[unit]
                    re = re + weights[k + 1] * slope[unit + 1]
                    im = im + weights[k] * slope[unit + 1]
                elif both:
                    im = im + weights[k + 1] * slope[unit]
                unit, k = unit + parts, k + row
            chain(net, sums, j, both, re, im)
            j += 2 * group
        first = source
    return twice


# A kernel's types are inferred on every branch, so a part that is not used has a stand-in.


@jitable
def no_pair(re: Number, im: Number, at: Constants) -> tuple[Number, ...]:
    return re, im, re, im


@jitable
def no_loss(at: Outputs) -> tuple[Number, ...]:
    return at.weight, at.weight, at.weight


@jitable
def no_term(x: Number, at: Constants) -> tuple[Number, ...]:
    return x, x, x


@jitable
def no_panels(
    net: "Wiring", gradient: Buffer, signal: Buffer, slope: Buffer, layer: Places
) -> bool:
    return False


class Wiring(NamedTuple):
    """A model with its loss and penalty, as the loops need it. `parts.py` prints the functions.

    All but `layers`, `bias` and `fixed` are constants of a compiled kernel, so a part that is not
    used costs nothing.
    """

    layers: Sequence[int]
    parts: int  # 2 if complex, 1 if real
    bias: int  # 1 or 0
    activate: Activate
    activate_output: Activate
    fixed: Buffer = ()
    forward: Callable[..., None] = forward
    backward: Callable[..., Number] = backward
    holomorphic: bool = False
    pair: Callable[..., tuple[Number, ...]] = no_pair  # (re, im, at) -> parts of f and f'
    output_pair: Callable[..., tuple[Number, ...]] = no_pair
    has_loss: bool = False
    loss: Callable[..., tuple[Number, ...]] = no_loss  # -> loss, size of its slope, rounding
    has_term: bool = False
    by_group: bool = False
    term: Callable[..., tuple[Number, ...]] = no_term  # (x, at) -> penalty, slope, rounding
    add_panels: Callable[..., bool] = no_panels  # see `matrices.py`
    errs: bool = True  # whether anything looks at the error, and not only at its gradient
