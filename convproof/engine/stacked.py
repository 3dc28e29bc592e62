"""Backpropagation a layer at a time, for many networks on the same many samples.

`kernel/backprop.py` takes an array operation for each weight. Here BLAS takes all of a layer's, and
only the way from the outputs to the loss is left to that source. A block of signals has the axes
(networks, units, samples). The tape holds views of its units, as (samples, networks).
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from convproof.base.checks import Floats
from convproof.engine.kernel.arithmetic import Number
from convproof.engine.kernel.backprop import Wiring, backward, first_input

_MANY = 32  # samples


def can_stack(net: Wiring, head: Sequence[Number]) -> bool:
    """Whether the inputs in `head` are many floats that all networks share, and feed layers."""
    if net.backward is not backward or net.holomorphic:
        return False
    x = head[-1]
    return (
        isinstance(x, np.ndarray) and x.dtype == float and x.shape[1:] == (1,) and len(x) >= _MANY
    )


def rows_of(vector: Sequence[Number]) -> Floats | None:
    """Its components as a table, if each is a row of floats with one for every network."""
    first = vector[0]
    if not (isinstance(first, np.ndarray) and first.ndim == 1 and first.dtype == float):
        return None
    return np.array(vector) if all(getattr(x, "shape", ()) == first.shape for x in vector) else None


class Stack:
    """The networks after the way forward, with their tape: `signal`, `slope` and `sums`."""

    def __init__(self, net: Wiring, weights: Sequence[Number], head: Sequence[Number]) -> None:
        self.net, self.layers = net, _layers(net, weights)
        self.signal, self.slope = list(head), [0.0] * len(head)
        self.sums: list[Number] = []
        inputs = head[first_input(net.layers, net.parts) :]
        # With so few rows, a row of ones is quicker than a pass over the sums for the biases.
        self._blocks = [_block(np.array([*inputs, *[np.ones_like(inputs[0])] * net.bias]))]
        self._slopes: list[Floats] = []
        for depth, matrix in enumerate(self.layers, start=1):
            rows = self._blocks[-1].shape[1]
            sums = matrix[..., :rows] @ self._blocks[-1]
            if rows < matrix.shape[2]:
                sums += matrix[..., rows:]
            activate = net.activate_output if depth == len(self.layers) else net.activate
            values, slopes = activate(_units(sums))
            self._blocks.append(_block(values))
            self._slopes.append(_block(slopes))
            self.signal += list(values)
            self.slope += list(slopes)
            self.sums += list(_units(sums))

    def gradient(self) -> list[Number]:
        """Summed over the samples. `seed` has begun the way back on the tape, and this ends it."""
        net, end = self.net, len(self.slope) - self._blocks[-1].shape[1]
        delta, rows = _block(np.array(self.slope[end:])), list[Number]()
        for depth in reversed(range(len(self.layers))):
            products = [delta @ self._blocks[depth].swapaxes(1, 2)]
            if depth and net.bias:
                products.append(delta.sum(axis=2, keepdims=True))
            rows[:0] = _folded(net, np.concatenate(products, axis=2))
            if depth:
                back = self.layers[depth][..., : self._blocks[depth].shape[1]].swapaxes(1, 2)
                delta = back * delta if back.shape[2] == 1 else back @ delta  # no case for BLAS
                delta *= self._slopes[depth - 1]
                self.slope[end - delta.shape[1] : end] = _units(delta)
                end -= delta.shape[1]
        return rows


def _units(block: Floats) -> Floats:
    return block.transpose(1, 2, 0)


def _block(units: Floats) -> Floats:
    return units.transpose(2, 0, 1)


def _layers(net: Wiring, weights: Sequence[Number]) -> list[Floats]:
    """Real matrices, with any bias as last column. A complex weight is [[re, -im], [im, re]]."""
    if (table := rows_of(weights)) is None:
        table = np.reshape(np.broadcast_arrays(*weights), (len(weights), -1))
    end, layers = 0, []
    for fan_in, units in pairwise(net.layers):
        start, end = end, end + units * (fan_in + net.bias) * net.parts
        own = table[start:end].T.reshape(table.shape[1], units, -1)
        if net.parts == 2:
            re, im = own[..., ::2], own[..., 1::2]
            own = np.stack([np.stack(row, axis=3) for row in ((re, -im), (im, re))], axis=2)
            own = own.reshape(len(own), 2 * units, -1)
        layers.append(np.ascontiguousarray(own[..., : fan_in * net.parts + net.bias]))
    return layers


def _folded(net: Wiring, products: Floats) -> Floats:
    """From the derivatives by a real matrix and its bias to a row for each weight's component."""
    if net.parts == 2:
        products = np.pad(products, [(0, 0), (0, 0), (0, net.bias)])  # a bias's input is real
        re, im = products[:, ::2], products[:, 1::2]
        products = np.stack([re[..., ::2] + im[..., 1::2], im[..., ::2] - re[..., 1::2]], axis=3)
    return np.ascontiguousarray(products.reshape(len(products), -1).T)
