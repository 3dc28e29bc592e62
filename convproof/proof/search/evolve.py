"""Optimise toward a violation within one family, by an elitist evolution strategy.

A bound is a maximum or a sum of terms that rule in different regimes, and a wrong term may show in
only one of them, far from the best mild trial. So the best trial of every regime breeds too.
"""

from collections.abc import Iterator

import numpy as np

from convproof.base.checks import Floats
from convproof.engine.kernel.arithmetic import Number
from convproof.model.dataset import Dataset
from convproof.proof.search.families.family import BATCH, LIMIT, Family
from convproof.proof.search.scores import BLURRED, VIOLATION
from convproof.proof.search.trials import Batch
from convproof.proof.search.witness import Witness
from convproof.theory.theorem import Statement, Theorem

_CLEAR = 0.15  # a score beyond this is no better, and milder numbers are
_ELITE = 24
_BUFFER = 64  # NumPy copies rows that are shorter than its buffer, which triples a product's time
_GREED = 0.3  # the share of children that come from the elite
_MUTATED = np.array([0.1, 0.3, 1.0], np.float32)  # the shares of its genes that a child may change


class Population:
    """The best trials of a family so far. `trials` counts all, and `met` those that could tell.

    The longest of those took `reached` steps. Half of the first generation takes after the best
    trials of `model`, if there is one.
    """

    def __init__(
        self,
        claim: Theorem,
        statement: Statement,
        family: Family,
        rng: np.random.Generator,
        model: "Population | None" = None,
    ) -> None:
        self.model = model
        self.claim = claim.at(dict(family.chosen)) if family.chosen else claim
        self.statement, self.family, self.rng = statement, family, rng
        self.genes = np.empty((len(family.widths), 0))
        self.scores, self.steps = np.empty((2, 0))
        self.trials = self.met = self.reached = self.generations = 0
        self._known: dict[str, Number] = {}

    @property
    def best(self) -> float:
        return float(self.scores[0]) if len(self.scores) else -np.inf

    def step(self, most: int = BATCH) -> None:
        """Try one generation of at most `most` trials."""
        family = self.family
        count = min(most, family.generation)
        genes = self._children(count) if len(self.scores) else self._founders(count)
        # The best are tried again, since a twin can agree by luck with a score made of rounding.
        genes, again = np.hstack([genes, self.genes]), min(_ELITE, max(4, count // 8))
        with np.errstate(all="ignore"):
            np.setbufsize(_BUFFER)  # until the end of this block
            scores, steps, reached = self._batch(genes[:, : count + again]).scores(self.rng)
        scores = np.concatenate([scores, self.scores[again:]])
        steps = np.concatenate([steps, self.steps[again:]])
        self.trials, self.reached = self.trials + count, max(self.reached, reached)
        self.generations += 1
        self.met += int((scores[:count] > BLURRED).sum())
        ranked = np.argsort(-self._fitness(genes, scores), kind="stable")
        _, champions = np.unique(family.regimes(genes)[ranked], return_index=True)
        kept = ranked[np.union1d(np.arange(min(_ELITE, len(ranked))), champions)]
        self.genes, self.scores, self.steps = genes[:, kept], scores[kept], steps[kept]

    def witnesses(self, count: int) -> Iterator[Witness]:
        """The best trials that meet the hypotheses."""
        for trial in np.flatnonzero(self.scores[:count] > BLURRED):
            with np.errstate(all="ignore"):
                witness = self._batch(self.genes[:, [trial]]).witness(0, int(self.steps[trial]))
            yield witness

    def mild_data(self) -> Dataset:
        """One problem of the family, at the scales of its activations."""
        genes = self.rng.standard_normal((len(self.genes), 1))
        with np.errstate(all="ignore"):
            return self._batch(genes).witness(0, 0).data

    def _batch(self, genes: Floats) -> Batch:
        return Batch(self.claim, self.statement, self.family, genes, self._known)

    def _fitness(self, genes: Floats, scores: Floats) -> Floats:
        if self.family.compiled:
            return scores
        wildness = np.abs(genes[self.family.logarithms]).sum(axis=0)
        tamed = VIOLATION + np.minimum(scores, _CLEAR) / (1 + wildness / 8)
        return np.where(scores > VIOLATION, tamed, scores)

    def _founders(self, count: int) -> Floats:
        genes, heirs = self.family.draw(self.rng, count), count // 2
        if (model := self.model) and heirs:
            theirs = model.genes[:, model._parents(heirs, greed=0.7)[0]]
            self.family.adopt(model.family, theirs, genes[:, :heirs], self.rng)
        return genes

    def _parents(self, count: int, greed: float) -> tuple[Number, Number]:
        """The place of each, and the number of the best that it was drawn from."""
        size = len(self.scores)
        among = np.where(self.rng.random(count) < greed, min(size, _ELITE), size)
        return (among * self.rng.random(count) ** 1.5).astype(int), among

    def _children(self, count: int) -> Floats:
        """Steps of every length from the elite: along their differences, and in some genes."""
        rng, (places, among) = self.rng, self._parents(count, _GREED)
        first, second = (self.genes.take(rng.integers(among), axis=1) for _ in range(2))
        genes: Floats = np.asarray(first - second)
        genes *= np.where(rng.random(count) < 0.5, rng.random(count), 0.0)
        genes += self.genes.take(places, axis=1)
        shares = _MUTATED[rng.integers(len(_MUTATED), size=count)]
        chosen = np.flatnonzero(rng.random(genes.shape, np.float32) < shares)
        # The nearer the best trial is to a violation, the finer are the finest steps.
        finest = np.clip(np.log10(abs(self.best) + 1e-9) - 1.2, -3.0, -1.7)
        length = 10 ** rng.uniform(finest, 0.5, count)
        noise = np.zeros_like(genes)
        noise.ravel()[chosen] = rng.standard_normal(len(chosen))
        noise *= self.family.widths
        noise *= length
        genes += noise
        return genes.clip(-LIMIT, LIMIT, out=genes)
