"""Optimise toward a violation within one family, by an elitist evolution strategy."""

from collections.abc import Iterator

import numpy as np

from convproof.engine.arithmetic import Number
from convproof.model.checks import Floats
from convproof.proof.hunt.family import LIMIT, Family
from convproof.proof.hunt.trials import MISSED, Batch
from convproof.proof.hunt.witness import Witness
from convproof.theory.claims.claim import Claim, Statement

VIOLATION = 1e-6  # a score above this is worth confirming
_CLEAR = 0.15  # a score beyond this is no better, and milder numbers are
_ELITE = 24
_BATCH = 512
_NUMBERS = 4_000_000  # weights times samples times trials, in one batch


class Population:
    """The best trials of a family so far. `trials` counts all, and `met` those in the claim."""

    def __init__(
        self, claim: Claim, statement: Statement, family: Family, rng: np.random.Generator
    ) -> None:
        self.claim, self.statement, self.family, self.rng = claim, statement, family, rng
        self.genes = np.empty((len(family.widths), 0))
        self.fitness, self.scores = np.empty(0), np.empty(0)
        self.trials = self.met = 0
        self._known: dict[str, Number] = {}

    @property
    def best(self) -> float:
        return float(self.scores[0]) if len(self.scores) else -np.inf

    def step(self, most: int = _BATCH) -> None:
        """Try one generation of at most `most` trials."""
        family = self.family
        count = min(most, _BATCH, max(4, _NUMBERS // (family.network.size * family.samples)))
        genes = self._children(count) if len(self.scores) else family.draw(self.rng, count)
        with np.errstate(all="ignore"):
            scores = self._batch(genes).scores().score
            self.trials, self.met = self.trials + count, self.met + int((scores > MISSED).sum())
            fitness = self._fitness(genes, scores)
            bar = self.fitness[-1] if len(self.fitness) == _ELITE else -np.inf
            ranked = np.argsort(-fitness)[: 8 * _ELITE]
            hopeful = ranked[fitness[ranked] > bar]
            if len(hopeful):
                hopeful = hopeful[self._batch(genes[:, hopeful]).is_steady(self.rng)]
        fitness = np.concatenate([self.fitness, fitness[hopeful]])
        kept = np.argsort(-fitness, kind="stable")[:_ELITE]
        self.genes = np.hstack([self.genes, genes[:, hopeful]])[:, kept]
        self.fitness = fitness[kept]
        self.scores = np.concatenate([self.scores, scores[hopeful]])[kept]

    def witnesses(self, count: int) -> Iterator[Witness]:
        """The best trials that meet the hypotheses."""
        for trial in np.flatnonzero(self.scores[:count] > MISSED):
            with np.errstate(all="ignore"):
                witness = self._batch(self.genes[:, [trial]]).witness(0)
            yield witness

    def _batch(self, genes: Floats) -> Batch:
        return Batch(self.claim, self.statement, self.family, genes, self._known)

    def _fitness(self, genes: Floats, scores: Floats) -> Floats:
        wildness = np.abs(genes[self.family.logarithms]).sum(axis=0)
        tamed = VIOLATION + np.minimum(scores, _CLEAR) / (1 + wildness / 8)
        return np.where(scores > VIOLATION, tamed, scores)

    def _children(self, count: int) -> Floats:
        """Steps of every length from the elite: along their differences, and in some genes."""
        rng, size = self.rng, len(self.scores)
        parents = self.genes[:, (size * rng.random(count) ** 2).astype(int)]
        first, second = (self.genes[:, rng.integers(size, size=count)] for _ in range(2))
        drift = (first - second) * np.where(rng.random(count) < 0.5, rng.random(count), 0.0)
        chosen = rng.random(parents.shape) < rng.choice([0.1, 0.3, 1.0], count)
        length = 10 ** rng.uniform(-2.2, 0.3, count)
        noise = rng.standard_normal(parents.shape) * self.family.widths * chosen * length
        return np.clip(parents + drift + noise, -LIMIT, LIMIT)
