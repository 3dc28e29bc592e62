"""A family fixes what is discrete about a trial, and a vector of genes gives the rest.

The first gene is the rate's, and the last are those of the theorem's free parameters. Each kind of
family lays out the genes between them.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from convproof.base.checks import Floats
from convproof.engine.kernel.arithmetic import Number
from convproof.engine.objective import Vector
from convproof.model.dataset import Dataset
from convproof.model.network import Network
from convproof.proof.search.piecewise import Piecewise
from convproof.proof.search.scaled import Scaled
from convproof.theory.claims.parameters import Parameter

RATE = 0
LIMIT = 20.0  # on every gene, so that each scale spans 17 orders of magnitude
FAR = 3.0  # where a scale counts as small or large: a factor of 20
STEPS = "steps"
BATCH = 512  # trials
_NUMBERS = 300_000  # weights times samples times trials, in one batch
_FEW = 8  # samples, up to which a generation is a whole batch
_OVERHEAD = 6  # the samples of a batch that take as long as calling an array operation does
_SEARCH = 8  # passes in one line search, where a batch waits for its longest


@dataclass(frozen=True)
class Problems:
    """What a batch of genes stands for, with the trials on the last axis of every array."""

    hidden: Scaled | Piecewise
    output: Scaled
    inputs: Vector
    targets: Vector
    start: Vector


@dataclass(frozen=True, kw_only=True)
class Family:
    """Of what a theorem leaves free, `parameters` have genes, and the rest is `chosen`."""

    network: Network
    samples: int = 1
    horizon: int = 1  # steps to take, or epochs
    data: Dataset | None = None  # unless the genes give it
    parameters: tuple[Parameter, ...] = ()
    chosen: tuple[tuple[str, float | str], ...] = ()
    batch: int = 0  # the samples of one update, unless it takes them all
    order_seed: int = 0
    searches: bool = False  # whether each step has a line search
    compiled: bool = False  # whether the engine's kernel runs it

    @cached_property
    def widths(self) -> Floats:
        """The usual spread of each gene."""
        return np.array([2.0, *self._widths(), *[2.0] * len(self.parameters)])[:, np.newaxis]

    @property
    def logarithms(self) -> list[int]:
        """The genes that are orders of magnitude, and that a plain witness has at 0."""
        raise NotImplementedError

    @property
    def cost(self) -> int:
        """Roughly the time of one generation, in array operations on a single sample."""
        passes = 1 + (self.batch and -(-self.samples // self.batch))
        passes *= _SEARCH if self.searches else 1
        operations = (self._operations + 20) * (self.horizon * passes + 1)
        if self.data is not None:  # no choice of family could spare these samples
            return operations
        return round(operations * (1 + (min(self.samples, _FEW) - 1) / _OVERHEAD))

    @property
    def generation(self) -> int:
        """The most trials in one. Beyond a few samples, each trial takes time in proportion."""
        most = max(32, _NUMBERS // (self.network.size * self.samples))
        chosen = self.samples if self.data is None else 1
        return min(BATCH, most, max(64, BATCH * _FEW // chosen))

    @property
    def sizes(self) -> dict[str, int]:
        """All that `resized` can change."""
        return {STEPS: self.horizon}

    @property
    def extent(self) -> dict[str, int]:
        """Its sizes as a report gives them, by their nouns."""
        return {"epoch" if self.batch else "step": self.horizon}

    def resized(self, name: str, size: int) -> Self:
        assert name == STEPS
        return replace(self, horizon=size)

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        """Random genes, from mild to wild."""
        genes = rng.standard_normal((len(self.widths), count))
        genes[self.logarithms] *= rng.choice([0.3, 1.0, 2.0], count)
        genes *= self.widths
        genes[RATE] = 1.5 * genes[RATE] - 2
        return np.clip(genes, -LIMIT, LIMIT)

    def values(self, genes: Floats) -> dict[str, Floats]:
        """Those of `parameters`."""
        own = genes[len(genes) - len(self.parameters) :]
        pairs = zip(self.parameters, own, strict=True)
        return {each.name: within(each.low, each.high, gene) for each, gene in pairs}

    def adopt(self, other: Self, theirs: Floats, genes: Floats, rng: np.random.Generator) -> None:
        """Make `genes` take after `theirs`, which are those of a smaller or larger family."""
        genes[RATE] = theirs[RATE]
        if self.parameters and self.parameters == other.parameters:
            genes[-len(self.parameters) :] = theirs[-len(self.parameters) :]

    def simpler(self, free: Mapping[str, bool]) -> Iterator[Self]:
        """Families that are smaller or plainer, the boldest first. `free` traits may change."""
        for name, size in self.sizes.items():
            if free.get(name, True):
                fewer = {n for n in (1, size // 2, size - max(1, size // 8)) if 0 < n < size}
                yield from (self.resized(name, n) for n in sorted(fewer))

    def regimes(self, genes: Floats) -> Number:
        """A label for each trial. The best trial with each label breeds."""
        raise NotImplementedError

    def decode(self, genes: Floats) -> Problems:
        raise NotImplementedError

    def _widths(self) -> Floats:
        raise NotImplementedError

    @property
    def _operations(self) -> int:
        raise NotImplementedError


def within(low: float, high: float, gene: Floats) -> Floats:
    """From a gene to a number in that range. It comes as near to each end as to any scale."""
    if np.isfinite(low + high):
        return np.asarray(low + (high - low) / (1 + np.exp(-gene)))
    if np.isfinite(low) or np.isfinite(high):
        return np.asarray(low + np.exp(gene) if np.isfinite(low) else high - np.exp(gene))
    return np.asarray(np.sinh(gene))


def labels(*logarithms: Number) -> Number:
    """By which of these scales are small, mild or large."""
    return sum(3**k * np.digitize(x, [-FAR, FAR]) for k, x in enumerate(logarithms))
