"""How a budget of trials is spent, whatever its size.

A survey visits families of every size and length. Long runs follow, on the compiled engine. Then
the families that came closest are made larger for as long as that brings them closer, and what is
left goes to the closest of all.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from convproof.base.progress import Progress
from convproof.model.formula_model import NO_DATA
from convproof.proof.search.confirm import Evidence, examine
from convproof.proof.search.evolve import Population
from convproof.proof.search.families.family import BATCH, STEPS, Family
from convproof.proof.search.families.networks import UNSCALED, NetworkFamily
from convproof.proof.search.families.space import Space, drawn
from convproof.proof.search.long_runs import can_compile
from convproof.proof.search.scores import BLURRED, VIOLATION
from convproof.proof.search.witness import Witness

GENERATIONS = 18  # in one round, at most
_POLISH = 5  # generations after a violation, to widen it and tame its numbers
_SURVEY, _FOLLOW = 0.5, 0.75  # the shares of a budget at which those stages end
_FAMILIES = 16  # that a survey aims to visit
_AFFORDABLE = 150  # a family that costs more gets fewer generations, in proportion
_PROGRESS = 1e-3  # the gain in score that keeps a family worth revisiting
_PATIENCE = 3  # generations in which it must come
_GROWTH = 1.05  # the gain in the ratio of the sides that is worth a larger size again
_EFFORT = 70  # the cost of all the generations of a stage, over the square root of the trials
_MEASURED = 6  # families whose best trials may be measured in balls
_LONG_FROM = 40_000  # trials. Fewer are not worth a kernel's compilation
_LONG_STEPS, _LONG_RUNS, _LONG_PROBLEMS = 4096, 64, 6
_LONG_WORK = 1000  # the most weights times samples

Found = tuple[Population, Evidence]
Round = tuple[Population, int]  # and its generations


class Explorer:
    """`dismissed` counts the apparent violations that ball arithmetic did not confirm."""

    def __init__(self, space: Space, rng: np.random.Generator) -> None:
        self.space, self.rng = space, rng
        self.populations: list[Population] = []
        self.spent = self.dismissed = 0
        self._open: list[Population] = []  # still improving
        self._gained: dict[Population, int] = {}  # the generation at which each last did
        self._followed: set[Population] = set()
        self._effort = 0

    def explore(self, trials: int, usual: int, progress: Progress) -> Found | None:
        """More trials than `usual` go through the stages several times."""
        cycle = trials // max(1, trials // usual)
        batch = int(np.clip(cycle // 36, 200, BATCH))
        if self.space.claim.training.method.searches:  # its time hardly depends on the batch
            batch = BATCH
        rounds = self._stages(cycle, batch, usual)
        while self.spent < trials:
            population, generations = next(rounds)
            if not population.trials:
                self.populations.append(population)
                self._open.append(population)
            before, age, best = population.trials, population.generations, population.best
            most = _LONG_RUNS if population.family.compiled else batch
            evidence = self.evolve(population, generations, most, trials - self.spent)
            self.spent += population.trials - before
            generations = population.generations - age
            self._effort += population.family.cost * generations * (not population.family.compiled)
            progress.update(self.spent, trials)
            if evidence:
                return population, evidence
            self.dismissed += population.best > VIOLATION
            if population.best > best + _PROGRESS:
                self._gained[population] = population.generations
            is_stale = (
                population.generations >= self._gained.get(population, -_PATIENCE) + _PATIENCE
            )
            if population.family.compiled or is_stale or population.best > VIOLATION:
                self._open.remove(population)
        return None

    def evolve(
        self,
        population: Population,
        generations: int,
        batch: int,
        most: int,
        lasting: bool = False,
    ) -> Evidence | None:
        """For at most `most` trials. Returns a violation that is confirmed."""
        end, polish = population.trials + most, affordable(population.family, _POLISH, least=0)
        while population.trials < end:
            if population.best > VIOLATION:
                polish -= 1
            else:
                generations -= 1
            if min(polish, generations) < 0:
                break
            population.step(min(batch, end - population.trials))
        if population.best <= VIOLATION:
            return None
        confirmed = (self.confirm(witness, lasting) for witness in population.witnesses(3))
        return next(filter(None, confirmed), None)

    def confirm(self, witness: Witness, lasting: bool) -> Evidence | None:
        """With `lasting`, only if the hypotheses are shown for all steps."""
        evidence = examine(self.space.claim, self.space.statement, witness)
        good = evidence and evidence.violated and (evidence.invariant or not lasting)
        return evidence if good else None

    def closest(self) -> Found | None:
        """The nearest miss, measured in ball arithmetic, where it may prove a violation."""
        short = (p for p in self.populations if not p.family.compiled)
        measured = []
        for population in sorted(short, key=lambda p: -p.best)[:_MEASURED]:
            for witness in population.witnesses(1):
                if evidence := examine(self.space.claim, self.space.statement, witness):
                    measured.append((population, evidence))
            # Unless its score was made of rounding, no later one can be closer.
            if any(found.ratio > 0.999 * _ratio(population) for _, found in measured):
                break
        return max(measured, key=lambda m: (m[1].violated, np.nan_to_num(m[1].ratio)), default=None)

    def population(self, family: Family, model: Population | None = None) -> Population:
        return Population(self.space.claim, self.space.statement, family, self.rng, model)

    def _stages(self, cycle: int, batch: int, usual: int) -> Iterator[Round]:
        """A stage ends with its share of the trials, or with its share of the effort.

        The closest family of all may take a second share, for as long as it improves.
        """
        depth = int(np.clip(_SURVEY * cycle / batch / _FAMILIES, 1, GENERATIONS))
        effort = _EFFORT * math.sqrt(cycle) * (2 if self.space.remembers else 1)
        effort *= min(1, cycle / usual) ** 0.25  # who asks for fewer trials is in a hurry
        families = self.space.families(self.rng, effort / 6)
        while True:
            first, self._effort = self.spent, 0
            while self.spent <= first + _SURVEY * cycle and self._effort < effort:
                family = next(families)
                yield self.population(family), affordable(family, depth * (1 + (not self.spent)), 1)
            if cycle >= _LONG_FROM:
                yield from ((self.population(family), 2) for family in self._long())
            self._effort = 0
            for each in self._follow(depth, effort / 4):
                yield each
                if self.spent > first + _FOLLOW * cycle or self._effort > effort:
                    break
            self._effort = 0
            while self.spent < first + cycle:
                leader = max(self.populations, key=lambda p: (p.best <= VIOLATION, p.best))
                if effort < self._effort < 2 * effort and leader in self._open:
                    yield leader, affordable(leader.family, GENERATIONS // 2, 1)
                else:
                    yield self._revisit(families, frugal=self._effort > effort)

    def _revisit(self, families: Iterator[Family], frugal: bool) -> Round:
        """One of the closest families that still improve, or else a new one."""
        least = min(p.family.cost for p in self.populations)
        most = 2 * least if frugal else math.inf
        if open_ := sorted((p for p in self._open if p.family.cost <= most), key=lambda p: -p.best):
            place = min(self.rng.geometric(0.5), len(open_)) - 1
            near = [p for p in open_[place:] if not p.best < open_[place].best - 0.02]
            population = min(near, key=lambda p: p.family.cost)
        else:
            cheap = (family for family in islice(families, 20) if family.cost <= most)
            population = self.population(next(cheap, self.populations[0].family))
        return population, affordable(population.family, GENERATIONS // 2, 1)

    def _follow(self, depth: int, dearest: float) -> Iterator[Round]:
        """Each size alone, and then all of them at once, for as long as the ratio grows."""
        genuine = [p for p in self.populations if BLURRED < p.best <= VIOLATION]
        genuine = [p for p in genuine if not p.family.compiled and p not in self._followed]
        ranked = sorted(genuine, key=lambda p: (-round(np.log(_ratio(p)), 1), p.family.cost))
        for leader in ranked[:2]:
            self._followed.add(leader)
            if leader in self._open:  # so that more generations do not pass for a larger size
                yield leader, affordable(leader.family, depth, 1)
            # A size that is large already is the likeliest cause of its lead.
            names = sorted(sizes := leader.family.sizes, key=lambda name: -sizes[name])
            for grown in [*([name] for name in names), [x for x in names if x != STEPS]]:
                factor = 4 if len(grown) == 1 else 2
                while family := self.space.resized(leader.family, grown, factor):
                    if family.cost > dearest:
                        break
                    heir = self.population(family, leader)
                    yield heir, affordable(family, depth // 2, least=min(depth, 4))
                    if not _GROWTH * _ratio(leader) < _ratio(heir) or heir.best > VIOLATION:
                        break
                    leader, factor = heir, 4 if _ratio(heir) < 0.4 and len(grown) == 1 else 2

    def _long(self) -> Iterator[Family]:
        """Few samples for the plainest network, so that one kernel serves all its problems."""
        space, rng = self.space, self.rng
        plainest = self.populations[0].family
        net, claim = plainest.network, space.claim
        is_small = net.size * net.parts * plainest.samples <= _LONG_WORK
        if not (space.free[STEPS] and is_small and can_compile(claim, space.statement, net)):
            return
        assert isinstance(plainest, NetworkFamily)
        plainest = replace(plainest, scaled=UNSCALED, zero_targets=False, horizon=1)
        for turn, other in enumerate(islice(space.families(rng), _LONG_PROBLEMS)):
            family: Family = replace(plainest, real=turn % 2 == 0 and net.is_complex)
            family = space.resized(family, ["samples"], 2 + turn % 2) or family
            values = dict(family.chosen) | {x.name: drawn(x, rng) for x in family.parameters}
            values |= {x: y for x, y in other.chosen if claim.free[x].choices}
            family = replace(family, parameters=(), chosen=tuple(values.items()))
            if space.allows(family):
                data = NO_DATA if net.is_objective else family.data
                data = data or self.population(family).mild_data()
                yield replace(family, data=data, horizon=_LONG_STEPS, compiled=True)


def affordable(family: Family, generations: int, least: int = 2) -> int:
    """Fewer than `generations`, if the family is costly."""
    return max(least, round(generations * min(1, _AFFORDABLE / family.cost)))


def _ratio(population: Population) -> float:
    """Of the two sides in its best trial, if they are positive."""
    best = float(np.clip(population.best, -1 + 1e-9, 0.5))
    return (1 + best) / (1 - best)
