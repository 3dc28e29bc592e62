"""The engine's own backpropagation source, run by Python on any number type."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from convproof.engine.arithmetic import Number
from convproof.engine.backprop import Activate, Wiring, backward, forward, tape_length
from convproof.model import balls
from convproof.model.activation import Activation, T
from convproof.model.dataset import Dataset
from convproof.model.network import Network
from convproof.model.program import program


@dataclass(frozen=True, eq=False)
class Objective:
    """E + penalty·‖W‖² as a function of the real components of the weights.

    `samples` holds, for each sample, the head of its tape: targets, weight and inputs.
    """

    wiring: Wiring
    samples: Sequence[Sequence[Number]]
    zero: Number
    penalty: Number = 0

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
        forward(self.wiring, weights, signal, slope, self.zero)
        return signal, slope

    def error_and_gradient(self, weights: Sequence[Number]) -> tuple[Number, list[Number]]:
        gradient, squares = [self.zero] * len(weights), self.zero
        for sample in self.samples:
            tape = self.tape(weights, sample)
            squares = squares + backward(self.wiring, weights, gradient, *tape, self.zero)
        error = squares * 0.5
        if not isinstance(self.penalty, int):
            for i, w in enumerate(weights):
                error = error + self.penalty * w * w
                gradient[i] = gradient[i] + 2 * self.penalty * w
        return error, gradient


def on_balls(network: Network, data: Dataset, penalty: float = 0.0) -> Objective:
    """The objective on Arb balls. Use it inside `balls.precision`. Floats count as exact."""
    return Objective.of(network, data, balls.ball, ball_activation, penalty)


def ball_activation(activation: Activation) -> Activate:
    code = program(activation.expression, activation.derivative(), symbols=(T,))

    def activate(t: Number) -> tuple[Number, Number]:
        value, slope = code.run(balls.ARITHMETIC, t)
        return value, slope

    return activate
