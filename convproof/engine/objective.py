"""The engine's own backpropagation source, run by Python on any number type."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from convproof.engine.kernel.arithmetic import Number
from convproof.engine.kernel.backprop import Activate, Wiring, backward, seed, tape_length
from convproof.engine.kernel.penalty import add_decay, add_terms
from convproof.engine.stacked import Stack, can_stack
from convproof.formula import balls
from convproof.formula.program import program
from convproof.model.activation import Activation, T
from convproof.model.dataset import Dataset
from convproof.model.network import Network

Vector = Sequence[Number]  # real components, in the engine's order


@dataclass(frozen=True, eq=False)
class Point:
    """The network at one set of weights. `error` and `gradient` include the penalty.

    The last four come from `in_detail`, and have the samples on their first axis.
    """

    weights: Vector
    error: Number
    gradient: Vector
    fit: Number  # the error without the penalty
    shares: Vector = ()  # of the gradient of `fit`: each sample's, or one row for a `Stack`
    signals: Vector = ()  # the tape, which ends with the last hidden layer and then the outputs
    deltas: Vector = ()  # the derivative of `fit` by each unit's input, placed like `signals`
    sums: Vector = ()  # each unit's input, in the same order


@dataclass(frozen=True, eq=False)
class Objective:
    """E + penalty·‖W‖² as a function of the real components of the weights.

    `samples` holds, for each sample, the head of its tape: targets, weight and inputs.
    """

    wiring: Wiring
    samples: Sequence[Sequence[Number]]
    zero: Number
    penalty: Number = 0
    members: Sequence[int] = ()  # of a penalty that is a formula
    share: Number = 1  # of either penalty

    @staticmethod
    def of(
        network: Network,
        data: Dataset,
        number: Callable[[float], Number],
        activate: Callable[[Activation], Activate],
        penalty: float = 0.0,
    ) -> "Objective":
        """`number` converts a float, and `activate` gives f and f' on such numbers."""
        functions = activate(network.activation), activate(network.output_activation)
        wiring = Wiring(network.layers, network.parts, int(network.bias), *functions)
        targets, inputs = (network.to_components(a).tolist() for a in (data.targets, data.inputs))
        samples = [[*map(number, [*d, 1.0, *z])] for d, z in zip(targets, inputs, strict=True)]
        return Objective(wiring, samples, number(0.0), number(penalty) if penalty else 0)

    @cached_property
    def _length(self) -> int:
        return tape_length(self.wiring.layers, self.wiring.parts)

    def tape(
        self, weights: Sequence[Number], sample: Sequence[Number]
    ) -> tuple[list[Number], list[Number]]:
        """The signals and slopes of one sample. The network's outputs are the last signals."""
        signal = [*sample, *[self.zero] * (self._length - len(sample))]
        slope = [self.zero] * self._length
        self.wiring.forward(self.wiring, weights, signal, slope, self.zero)
        return signal, slope

    def at(self, weights: Vector) -> Point:
        gradient, squares = [self.zero] * len(weights), self.zero
        for sample in self.samples:
            tape = self.tape(weights, sample)
            squares = squares + self.wiring.backward(
                self.wiring, weights, gradient, *tape, self.zero
            )
        return self._penalised(weights, squares * 0.5, gradient)

    def in_detail(self, weights: Vector, slopes: bool = True) -> Point:
        """With every signal, where `samples` is one head whose numbers are arrays over samples.

        Unless its `slopes` are wanted, it may have no gradient, shares or deltas.
        """
        if can_stack(self.wiring, self.samples[0]):
            return self._stacked(weights, slopes)
        sums: list[Number] = []

        def recording(activate: Activate) -> Activate:
            def record(total: Number) -> tuple[Number, Number]:
                sums.append(total)
                return activate(total)

            return record

        wiring, head = self.wiring, self.samples[0]
        shares = [self.zero if len(wiring.layers) > 2 else head[0] * 0] * len(weights)
        watched = wiring._replace(
            activate=recording(wiring.activate), activate_output=recording(wiring.activate_output)
        )
        signals, deltas = replace(self, wiring=watched).tape(weights, head)
        if not slopes and wiring.backward is backward:
            fit = _total(seed(wiring, signals, deltas, self.zero)) * 0.5
            error = self._penalised(weights, fit, [self.zero] * len(weights)).error
            return Point(weights, error, (), fit, signals=signals, sums=sums)
        fit = _total(wiring.backward(wiring, weights, shares, signals, deltas, self.zero)) * 0.5
        point = self._penalised(weights, fit, [*map(_total, shares)])
        return Point(weights, point.error, point.gradient, fit, shares, signals, deltas, sums)

    def _stacked(self, weights: Vector, slopes: bool) -> Point:
        stack = Stack(self.wiring, weights, self.samples[0])
        fit = _total(seed(self.wiring, stack.signal, stack.slope, self.zero)) * 0.5
        gradient = stack.gradient() if slopes else [self.zero] * len(weights)
        point = replace(
            self._penalised(weights, fit, list(gradient)), signals=stack.signal, sums=stack.sums
        )
        if not slopes:
            return replace(point, gradient=())
        return replace(point, shares=[row[None] for row in gradient], deltas=stack.slope)

    def _penalised(self, weights: Vector, fit: Number, gradient: list[Number]) -> Point:
        error = fit
        if not isinstance(self.penalty, int):
            error = add_decay(self.penalty * self.share, weights, gradient, error)
        if self.wiring.has_term:
            buffers = weights, gradient, list(self.members)
            error = error + add_terms(self.wiring, self.members, self.share, *buffers, self.zero)[0]
        return Point(weights, error, gradient, fit)


def _total(samples: Number) -> Number:
    return samples[0] if samples.shape[:1] == (1,) else samples.sum(axis=0)


def on_balls(network: Network, data: Dataset, penalty: float = 0.0) -> Objective:
    """The objective on Arb balls. Use it inside `balls.precision`. Floats count as exact."""
    return Objective.of(network, data, balls.ball, ball_activation, penalty)


def ball_activation(activation: Activation) -> Activate:
    code = program(activation.expression, activation.derivative(), symbols=(T,))

    def activate(t: Number) -> tuple[Number, Number]:
        value, slope = code.run(balls.ARITHMETIC, t)
        return value, slope

    return activate
