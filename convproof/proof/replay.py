"""Run the engine's own backpropagation and directions in a `Calculus`, keeping every signal."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from types import FunctionType, SimpleNamespace
from typing import Any

import numpy as np

from convproof.engine import rules
from convproof.engine.arithmetic import Number
from convproof.engine.backprop import Activate, Wiring, backward
from convproof.engine.interpreted import Objective
from convproof.model import methods
from convproof.model.checks import Numbers
from convproof.model.methods import COEFFICIENTS, Method
from convproof.model.network import Network
from convproof.proof.calculus import Calculus

CONSTANT_RATE = (methods.GradientDescent, methods.Momentum, methods.ConjugateGradient)
Vector = Sequence[Number]  # real components, in the engine's order


@dataclass(frozen=True, eq=False)
class Point:
    """The network at one set of weights. `error` and `gradient` include the penalty."""

    weights: Vector
    error: Number
    gradient: Vector
    fit: Number  # the error without the penalty
    shares: Vector  # each sample's share of the gradient of `fit`
    signals: Vector  # the tape, which ends with the last hidden layer and then the outputs
    deltas: Vector  # the derivative of `fit` by each unit's input, placed like `signals`
    sums: Vector  # each unit's input, in the same order


@dataclass(frozen=True, eq=False)
class Move:
    """Step `n`, from `before` to `after` by `change`."""

    n: int
    before: Point
    change: Vector
    after: Point


@dataclass(frozen=True, eq=False)
class Training:
    """`network` gives the shape only. Each target and input component is an array over samples."""

    calculus: Calculus
    network: Network
    activate: Activate
    activate_output: Activate
    targets: Vector
    inputs: Vector
    method: Method

    @cached_property
    def zero(self) -> Number:
        return self.calculus.number(0.0)

    def at(self, weights: Vector) -> Point:
        sums: list[Number] = []

        def recording(activate: Activate) -> Activate:
            def record(total: Number) -> tuple[Number, Number]:
                sums.append(total)
                return activate(total)

            return record

        net, zero = self.network, self.zero
        functions = recording(self.activate), recording(self.activate_output)
        wiring = Wiring(net.layers, net.parts, int(net.bias), *functions)
        head = [*self.targets, self.calculus.number(1.0), *self.inputs]
        signals, deltas = Objective(wiring, [head], zero).tape(weights, head)
        shares = [zero] * len(weights)
        fit = backward(wiring, weights, shares, signals, deltas, zero).sum(axis=0) * 0.5
        error, gradient = fit, [share.sum(axis=0) for share in shares]
        if self.method.penalty:
            penalty = self.calculus.number(self.method.penalty)
            error = fit + penalty * sum(w * w for w in weights)
            gradient = [g + 2 * penalty * w for g, w in zip(gradient, weights, strict=True)]
        return Point(weights, error, gradient, fit, shares, signals, deltas, sums)

    def walk(self, start: Point, eta: Number) -> Iterator[Move]:
        """Every step of a constant-rate method."""
        turn, settings = _direction(self.method, self.calculus)
        before, n = start, 0
        last_gradient: Vector = [self.zero] * len(start.weights)
        direction = list(last_gradient)
        while True:
            state = SimpleNamespace(
                gradient=before.gradient,
                last_gradient=last_gradient,
                last_direction=tuple(direction),
                settings=settings,
            )
            turn(direction, state)
            change = [eta * d for d in direction]
            after = self.at([w + c for w, c in zip(before.weights, change, strict=True)])
            yield Move(n, before, change, after)
            last_gradient, before, n = before.gradient, after, n + 1


def ball_columns(network: Network, table: Numbers, number: Callable[[float], Number]) -> Vector:
    """Each real component of a table of inputs or targets, as an array of balls."""
    columns = network.to_components(table).T.tolist()
    return [np.array([number(x) for x in column], dtype=object) for column in columns]


def float_columns(network: Network, table: Numbers) -> Vector:
    """The same in floats, shared by all trials."""
    return list(network.to_components(table).T[..., np.newaxis])


def _direction(method: Method, calculus: Calculus) -> tuple[Any, tuple[Number, ...]]:
    found = _rules_in(calculus)
    match method:
        case methods.GradientDescent():
            return found["steepest"], ()
        case methods.Momentum():
            return found["momentum"], (calculus.number(method.tau),)
        case methods.ConjugateGradient():
            return found["conjugate"], (COEFFICIENTS.index(method.beta),)
    raise TypeError(f"{method} has no constant rate")


@cache
def _rules_in(calculus: Calculus) -> dict[str, Any]:
    """The engine's directions, with the square root and selection of `calculus`.

    As they stand, they would round a ball to a float, and branch on an array.
    """
    names = vars(rules) | {"math": SimpleNamespace(sqrt=calculus.root), "where": calculus.where}
    for name, value in vars(rules).items():
        if isinstance(value, FunctionType) and value.__module__ == rules.__name__:
            names[name] = FunctionType(value.__code__, names)
    return names
