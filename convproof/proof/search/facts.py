"""The facts about a network and its data that formulas name, on floats or on balls."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from flint import arb

from convproof.base.checks import Numbers
from convproof.engine.calculus import BALLS, FLOATS, Calculus
from convproof.engine.interpreter import MAX_TRIALS, Interpreter, ball_columns
from convproof.engine.kernel.arithmetic import Number, dot
from convproof.engine.measures import measures
from convproof.engine.objective import Vector
from convproof.formula import balls
from convproof.model.network import Network
from convproof.model.quantity import QUANTITIES, quantity, sizes
from convproof.model.training import Training
from convproof.proof.search.piecewise import Piecewise
from convproof.proof.search.scaled import Scaled
from convproof.theory import norms
from convproof.theory.problem import Problem

SUPREMA = [name for name, each in QUANTITIES.items() if each.supremum]


@dataclass(frozen=True, eq=False)
class Facts:
    """`facts[name]`. On balls each encloses the least valid value: c1 is the largest supremum.

    `network` gives the shape only. `targets` and `inputs` are as in `Interpreter`. On floats, m1
    and m2 are estimates from a grid, unless all trials share one `problem` with confirmed bounds.
    `options` and `patience` are as there too. The facts of a `Piecewise` are `known` at once.
    """

    calculus: Calculus
    network: Network
    hidden: Scaled | Piecewise
    output: Scaled
    targets: Vector
    inputs: Vector
    training: Training
    known: dict[str, Number] = field(default_factory=dict)
    problem: Problem | None = None
    options: Mapping[str, Number] = field(default_factory=dict)
    patience: int = MAX_TRIALS

    @cached_property
    def interpreter(self) -> Interpreter:
        functions = self.hidden.activate(self.calculus), self.output.activate(self.calculus)
        data = self.targets, self.inputs
        given = self.training, self.__getitem__
        more: dict[str, Any] = {"options": self.options, "patience": self.patience}
        return Interpreter(self.calculus, self.network, *functions, *data, *given, **more)

    def __getitem__(self, name: str) -> Number:
        if name not in self.known:
            self.known[name] = self._work_out(name)
        return self.known[name]

    def _work_out(self, name: str) -> Number:
        calculus, net = self.calculus, self.network
        counts = sizes(net, len(self.targets[0]))
        if name == "penalty":
            return self.options.get(name, calculus.number(self.training.decay))
        if name in counts:
            return calculus.number(counts[name])
        if name == "sigma":
            return self._spectral_norm()
        if name in ("z", "d"):
            return self._padded_inputs() if name == "z" else self.targets
        wanted = quantity(name)
        if wanted.supremum is None:
            return wanted.evaluate(measures(calculus, net), self.__getitem__)
        of, order, signed = wanted.supremum
        if net.algebra.holomorphic or (of == "mu" and not self.training.loss.is_squared):
            return calculus.number(0.0) * np.nan  # these are suprema of something else
        if of != "mu":
            assert isinstance(self.hidden, Scaled)
            return (self.hidden if of == "f" else self.output).supremum(calculus, order)
        if self.problem:
            return np.float64(self.problem[wanted.symbol].upper)
        find = self.output.error_supremum  # convex in the target, so largest at an extreme one
        return calculus.largest([find(calculus, order, signed, d) for d in self._extremes])

    @cached_property
    def _extremes(self) -> list[Number]:
        choices = self.calculus.least, self.calculus.largest
        return [choose([choose(column) for column in self.targets]) for choose in choices]

    def _padded_inputs(self) -> Vector:
        """A bias is an input of 1."""
        zero = self.inputs[0] * 0
        return [*self.inputs, *[zero + 1, *[zero] * (self.network.parts - 1)] * self.network.bias]

    def _spectral_norm(self) -> Number:
        net = self.network
        if min(len(self.inputs[0]), net.layers[0] + net.bias) == 1:
            return self.calculus.root(np.sum(dot(self["z"], self["z"]), axis=0))
        components = np.stack(np.broadcast_arrays(*self.inputs), axis=-1).astype(np.float64)
        matrix = net.from_components(np.nan_to_num(components))
        if net.bias:
            matrix = np.concatenate([matrix, np.ones_like(matrix[..., :1])], axis=-1)
        if self.calculus is FLOATS:
            return _spectral_norms(matrix.transpose(1, 0, 2))
        # By Weyl's inequality, rounding the inputs to floats moved it by no more than this.
        moved = sum(abs(x - float(x)) for column in self.inputs for x in column)
        return _enclose_spectral_norm(net, matrix) + moved * arb(0, 1)


def _spectral_norms(matrices: Numbers) -> Number:
    """Of a stack, from the smaller Gram matrix of each."""
    tall = matrices if matrices.shape[1] >= matrices.shape[2] else matrices.swapaxes(1, 2)
    if tall.shape[2] > 2:
        return np.sqrt(np.linalg.eigvalsh(tall.conj().swapaxes(1, 2) @ tall)[:, -1])
    x, y = tall[..., 0], tall[..., 1]
    a, b, c = (abs((u.conj() * v).sum(axis=1)) for u, v in ((x, x), (x, y), (y, y)))
    return np.sqrt((a + c) / 2 + np.hypot((a - c) / 2, b))


def _enclose_spectral_norm(network: Network, matrix: Numbers) -> arb:
    """From below by ‖Zx‖/‖x‖, for the computed top singular vector x."""
    bound = norms.spectral_norm(matrix)
    top = np.linalg.svd(matrix, full_matrices=False)[2][0].conj()
    columns = ball_columns(network, matrix, balls.ball)
    x = [arb(value) for value in network.to_components(top).tolist()]
    images = [sum(z * value for z, value in zip(columns, x, strict=True))]
    if network.is_complex:
        pairs = list(zip(columns[::2], columns[1::2], x[::2], x[1::2], strict=True))
        images = [
            sum(re * a - im * b for re, im, a, b in pairs),
            sum(re * b + im * a for re, im, a, b in pairs),
        ]
    square = sum(np.sum(image * image) for image in images) / sum(value * value for value in x)
    enclosure: arb = BALLS.root(square).union(bound.upper)
    return enclosure
