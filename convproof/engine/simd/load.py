"""What an epoch has to get through, and a model of the cycles that it takes.

The model counts the work of each loop, and `benchmarks/layouts.py` fits a factor to each count.
These are a Zen 5's. They only choose a layout, so a poor fit costs time and changes no result.
"""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from convproof.engine.kernel.matrices import BROAD, UNITS
from convproof.engine.simd.vectors import WIDTH
from convproof.formula.loops import ELEMENTARY, loops
from convproof.formula.rule import Shape
from convproof.model.network import Network
from convproof.model.training import Training

Counts = Counter[str]

# fmt: off
FACTORS = {
    "activation": 7.4, "product": 0.5, "input": 1.3, "unit": 1.2, "layer": 56.0,
    "past_first_cache": 1.3, "past_second_cache": 1.9,
    "own_product": 0.48, "turn": 2.9, "panel_product": 4.5, "panel": 14.0, "own_layer": 100.0,
    "block": 33.0, "single_weight": 0.11, "single_layer": 120.0,
    "update": 47.0, "weight": 2.2, "far_weight": 1.5, "farthest_weight": 0.72, "division": 13.0,
    "unvectorised": 8.0, "monitor": 77.0, "watched_weight": 4.0,
}
# fmt: on


def fit(count: int, size: int) -> int:
    """The pieces of `size` that `count` items need."""
    return -(-count // size)


def cycles(counts: Counts) -> float:
    return sum(FACTORS[name] * count for name, count in counts.items())


def times(factor: int, counts: Counts) -> Counts:
    return Counter({name: factor * count for name, count in counts.items()})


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

    def on_lanes(self, samples: int, tile: int, copies: int = 1, direct: bool = False) -> Counts:
        """An evaluation of a network on each lane of `copies` registers."""
        tiles, rows = fit(samples, tile), copies * self.size
        products = [a * b * self.network.parts for a, b in self._layers]
        each = Counter(
            activation=self.units,
            product=3 * sum(products) - products[0],
            input=self._layers[0][0] * (not direct),
        )
        counts = times(tiles * tile * copies, each)
        return counts + Counter(
            unit=tiles * self.units,
            layer=tiles * len(products),
            past_first_cache=tiles * rows * (rows > 400),
            past_second_cache=tiles * rows * (rows > 5000),
        )

    def lent(self, group: int, tile: int) -> Counts:
        """An evaluation of one network with a group on each lane, which loads its own samples."""
        turns = Counter(turn=group * self._layers[0][0], weight=3 * self.size, layer=2)
        return self.on_lanes(group, tile, direct=True) + turns

    def alone(self, samples: int, tile: int) -> Counts:
        """An evaluation of one network on all lanes. A tile of 0 is one sample."""
        parts, depth = self.network.parts, len(self._layers)
        if not tile:
            blocks = sum(fit(a, WIDTH) * fit(b * parts, 2 * WIDTH) for a, b in self._layers)
            return Counter(block=blocks, single_weight=self.size, single_layer=depth)
        tiles, at_once = fit(samples, tile * WIDTH), 8 if tile == 1 else 4
        sums = [a * fit(b * parts, at_once) * at_once for a, b in self._layers]
        panels = sum(
            min(fit(a, WIDTH) * fit(b, 8), fit(a, BROAD * WIDTH) * fit(b, UNITS))
            for a, b in self._layers
        )
        each = Counter(
            activation=self.units,
            own_product=2 * sum(sums) - sums[0],
            turn=sum(a for a, _ in self._layers),
        )
        return times(tiles * tile, each) + Counter(
            panel_product=samples * panels * parts,
            panel=tiles * panels,
            own_layer=tiles * depth,
        )

    def rest(self, rows: int, lanes: int) -> Counts:
        """An epoch's updates and its monitor, if the weights take so many registers."""
        rule, penalty = self.training.method.rule, self.training.formula_penalty
        per_weight = {
            x[0]
            for x, shape in zip(rule.program.steps, rule.shapes, strict=True)
            if shape == Shape.WEIGHT
        }
        by_group = loops(rule).reads_places or bool(penalty and penalty.by_group)
        passes = 1 + (not rule.is_steepest) + bool(self.training.penalty)
        update = Counter(
            update=1,
            weight=rows * passes,
            far_weight=rows * passes * (rows > 300),
            farthest_weight=rows * passes * (rows > 3000),
            division=rows * (("sqrt" in per_weight) + 2 * bool(penalty)),
            unvectorised=self.size * (by_group + 2 * bool(per_weight & ELEMENTARY)),
        )
        copies = fit(lanes, WIDTH)
        watched = Counter(monitor=copies, watched_weight=rows)
        return times(self.updates, update) + watched

    @cached_property
    def _layers(self) -> list[tuple[int, int]]:
        """The real weights of a neuron, and the neurons."""
        network = self.network
        return [(network.parts * (a + network.bias), b) for a, b in pairwise(network.layers)]

    @property
    def units(self) -> int:
        return self.network.parts * sum(self.network.layers[1:])
