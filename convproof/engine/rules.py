"""Directions and step rules, each written once for any number type.

A direction `(d, at)` fills the buffer `d`. A step rule `(d, at)` returns the multiple of `d` to
move by. A user's own functions have the same two shapes.
"""

import math
from typing import NamedTuple

from convproof.engine.arithmetic import Buffer, Number, dot, maximum, minimum, where
from convproof.engine.jit import jitable, summing
from convproof.model.checks import Floats
from convproof.model.methods import COEFFICIENTS

_FR, _HS = COEFFICIENTS.index("fr"), COEFFICIENTS.index("hs")


class Iterate(NamedTuple):
    """What a rule may look at. Before the first step, everything called `last` is zero."""

    weights: Buffer
    gradient: Buffer
    last_gradient: Buffer
    last_direction: Buffer
    memory: Buffer  # the rule's own; zero at the start, and kept from step to step
    sizes: Buffer  # squared norms of the current weights, indexed by `bench.Size`
    error: Number
    n: Number  # updates made so far
    eta: Number
    last_step: Number
    settings: Floats


@jitable
def steepest(d: Buffer, at: Iterate) -> None:
    for i in range(len(d)):
        d[i] = -at.gradient[i]


@jitable
def momentum(d: Buffer, at: Iterate) -> None:
    """settings: tau."""
    ratio = _quotient(dot(at.gradient, at.gradient), dot(at.last_direction, at.last_direction))
    _combine(d, at, at.settings[0] * math.sqrt(ratio))


@jitable
def conjugate(d: Buffer, at: Iterate) -> None:
    """settings: the index of the coefficient."""
    _combine(d, at, _coefficient(at))


@jitable
def clipped_conjugate(d: Buffer, at: Iterate) -> None:
    """settings: the index of the coefficient, and Δ.

    With r = ‖g‖/‖last d‖ and θ the angle between them, the descent is sufficient exactly for β in
    [-r/(1 + Δ - cos θ), r/(1 + Δ + cos θ)]. Below, both quotients are multiplied by ‖g‖‖last d‖.
    """
    square, along = dot(at.gradient, at.gradient), dot(at.gradient, at.last_direction)
    lengths = math.sqrt(square) * math.sqrt(dot(at.last_direction, at.last_direction))
    reach = (1.0 + at.settings[1]) * lengths
    low, high = -_quotient(square, reach - along), _quotient(square, reach + along)
    _combine(d, at, minimum(maximum(_coefficient(at), low), high))


@jitable
def constant(d: Buffer, at: Iterate) -> Number:
    return at.eta


@summing
def _coefficient(at: Iterate) -> Number:
    g, last = at.gradient, at.last_gradient
    if at.settings[0] == _FR:
        return _quotient(dot(g, g), dot(last, last))
    gain, turn = g[0] * (g[0] - last[0]), at.last_direction[0] * (g[0] - last[0])
    for i in range(1, len(g)):
        gain = gain + g[i] * (g[i] - last[i])
        turn = turn + at.last_direction[i] * (g[i] - last[i])
    return _quotient(gain, turn if at.settings[0] == _HS else dot(last, last))


@jitable
def _combine(d: Buffer, at: Iterate, beta: Number) -> None:
    for i in range(len(d)):
        d[i] = beta * at.last_direction[i] - at.gradient[i]


@jitable
def _quotient(top: Number, bottom: Number) -> Number:
    """Zero where `bottom` is, which restarts a method from steepest descent."""
    return where(bottom == 0.0, 0.0, top / bottom)
