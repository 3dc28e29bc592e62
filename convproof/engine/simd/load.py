"""What an epoch has to get through, and a model of the cycles that it takes one run.

The factors are fitted to 544 drawn shapes on a Zen 5. Four in five took within a quarter of this.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from convproof.engine.simd.vectors import WIDTH
from convproof.formula.loops import ELEMENTARY, loops
from convproof.formula.rule import Shape
from convproof.model.network import Network
from convproof.model.training import Training

_ON_LANES = 0.63, 11, 1.8, 11  # see `_sample`


def fit(count: int, size: int) -> int:
    """The pieces of `size` that `count` items need."""
    return -(-count // size)


class Cycles(NamedTuple):
    whole: float  # for the pass over all samples
    updates: float


@dataclass(frozen=True)
class Load:
    network: Network
    training: Training
    samples: int

    @property
    def batch(self) -> int:
        return min(self.training.batches.size, self.samples) if self.training.batches else 0

    @property
    def updates(self) -> int:
        return fit(self.samples, self.batch) if self.batch else 1

    @property
    def size(self) -> int:
        return self.network.size * self.network.parts

    def on_lanes(self, whole: int, batch: int) -> Cycles:
        """With a network on every lane, and tiles of so many registers."""
        rows, sample = self.size / WIDTH, self._sample(*_ON_LANES)
        uncached = 0.9 * (self.size > 2000) + 3.2 * (self.size > 6000)

        def evaluation(samples: int, tile: int) -> float:
            return fit(samples, tile) * (tile * sample + uncached * rows) + 7.2 * rows + 14

        return self._epoch(evaluation, whole, batch, 0.0)

    def alone(self, whole: int, batch: int) -> Cycles:
        """With one network on all lanes. A tile of 0 is one sample in plain floats."""
        sample = self._sample(0.46, 16.5, 4.9, 59)

        def evaluation(samples: int, tile: int) -> float:
            if not tile:
                return 0.7 * self.size + WIDTH * self._sample(0, 9, 0, 100) + 100
            each = tile * WIDTH * sample + 10.5 * self.size / WIDTH
            return fit(samples, tile * WIDTH) * each + 190

        return self._epoch(evaluation, whole, batch, self._scalar())

    def gathering(self) -> float:
        """By how much a sample takes longer if each lane loads its own."""
        return 1 + self._sample(0, 0, 3, 0) / self._sample(*_ON_LANES)

    def _epoch(
        self, evaluation: Callable[[int, int], float], whole: int, batch: int, scalar: float
    ) -> Cycles:
        formulas = self.size * (scalar + self._formulas() / WIDTH)
        update = formulas + (evaluation(self.batch, batch) if self.batch else 0.0)
        return Cycles(evaluation(self.samples, whole), self.updates * update)

    def _sample(self, product: float, unit: float, given: float, layer: float) -> float:
        """From the cycles of a register for each multiply-add, unit, input and layer."""
        layers, parts = self.network.layers, self.network.parts
        products = [a * b * parts * parts for a, b in pairwise(layers)]
        signals = parts * (unit * sum(layers[1:]) + given * layers[0])
        return (
            product * (3 * sum(products) - products[0]) + signals + layer * len(products)
        ) / WIDTH

    def _scalar(self) -> float:
        """Per weight and update, for formulas whose loops the compiler leaves on single floats."""
        rule, penalty = self.training.method.rule, self.training.formula_penalty
        by_group = loops(rule).reads_places or bool(penalty and penalty.by_group)
        return 8.0 * by_group + 40.0 * bool(self._per_weight & ELEMENTARY)

    def _formulas(self) -> float:
        """Per register of weights and update: for a direction of its own, and for the divider."""
        own = 5.0 * (not self.training.method.rule.is_steepest) + 12.0 * (
            "sqrt" in self._per_weight
        )
        return own + 20.0 * bool(self.training.formula_penalty)

    @cached_property
    def _per_weight(self) -> set[str]:
        """The method's operations on each weight."""
        rule = self.training.method.rule
        steps = zip(rule.program.steps, rule.shapes, strict=True)
        return {step[0] for step, shape in steps if shape == Shape.WEIGHT}
