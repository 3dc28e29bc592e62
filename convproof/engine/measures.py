"""The operations in the formulas of `Quantity`, on arrays of floats or on balls.

A vector is a list of real components. Each is one number, or an array over the samples.
"""

from functools import lru_cache

import numpy as np

from convproof.engine.calculus import Calculus
from convproof.engine.kernel.arithmetic import Number, dot
from convproof.engine.objective import Vector
from convproof.engine.stacked import rows_of
from convproof.formula.program import Arithmetic
from convproof.model.network import Network
from convproof.model.quantity import quantity

_FEW = 16  # components, which are quicker one by one than as a table


@lru_cache(maxsize=256)
def measures(calculus: Calculus, network: Network) -> Arithmetic:
    parts, largest = network.parts, calculus.largest
    row = parts * network.layers[-2]  # the length of one output neuron's weights

    def widest(v: Vector) -> Number:
        """The largest squared norm of the weights that leave one neuron."""
        units = range(0, row, parts)
        return largest(
            _square([w for k in range(unit, len(v), row) for w in v[k : k + parts]])
            for unit in units
        )

    def times(v: Vector, signals: Vector) -> Vector:
        """What the output weights `v` make of `signals`."""
        sums = []
        for weights in (v[k : k + row] for k in range(0, len(v), row)):
            if network.is_complex:
                re, im, x, y = weights[::2], weights[1::2], signals[::2], signals[1::2]
                sums += [dot(re, x) - dot(im, y), dot(im, x) + dot(re, y)]
            else:
                sums.append(dot(weights, signals))
        return sums

    def modulus(x: Vector) -> Number:
        return largest(map(np.abs, x))

    return {
        **calculus.arithmetic,
        "max": lambda *values: largest(values),
        "re": lambda x: x[::parts],
        "im": lambda x: x[1::parts] if network.is_complex else [x[0] * 0],
        "change": change,
        "dot": dot,
        "square": _square,
        "modulus": modulus,
        "widest": widest,
        "times": times,
        # These three run over the samples.
        "total": lambda x: x.sum(axis=0),
        "longest": lambda x: largest(_square(x)),
        "extreme": lambda x: largest(modulus(x)),
    }


def size(calculus: Calculus, network: Network, name: str, weights: Vector) -> Number:
    """A quantity of the run, such as V, for these weights alone."""

    def layer(vector: str) -> Vector:
        if vector == "W":
            return weights
        return unbiased(network, weights, -1 if vector == "v" else int(vector[1:]) - 1)

    return quantity(name).evaluate(measures(calculus, network), layer)


def unbiased(network: Network, weights: Vector, layer: int = -1) -> Vector:
    """The weights of one layer without its biases."""
    return [w for row in _rows(network)[layer] for w in weights[row]]


def change(after: Number, before: Number) -> Number:
    """Exactly 0 for a run at rest, where a ball less itself would keep its width."""
    return after * 0 if after is before else after - before


def _square(x: Vector) -> Number:
    if len(x) > _FEW and (table := rows_of(x)) is not None:
        return (table * table).sum(axis=0)
    return dot(x, x)


@lru_cache(maxsize=64)
def _rows(network: Network) -> list[list[slice]]:
    pairs = zip(network.firsts(), network.layers, strict=False)
    return [[slice(k, k + network.parts * n) for k in firsts[:, 0]] for firsts, n in pairs]
