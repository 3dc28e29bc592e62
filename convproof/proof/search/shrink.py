"""Strengthen a confirmed counterexample, and make it small and plain."""

from dataclasses import replace

from convproof.proof.search.confirm import Evidence
from convproof.proof.search.evolve import Population
from convproof.proof.search.explore import GENERATIONS, Explorer, Found, affordable
from convproof.proof.search.families.family import BATCH, Family
from convproof.proof.search.rounding import round_off

_EFFORT = 250_000  # the cost of all the generations that go into making a witness smaller
_SHORT = 32  # steps. A long run that fails this soon is taken up by the interpreter


def perfect(explorer: Explorer, found: Population, evidence: Evidence) -> Evidence:
    """Show the hypotheses for all steps if that can be done. Then make the witness plain."""
    space, shrinker = explorer.space, _Shrinker(explorer)
    reached, steps = found.family, evidence.witness.step + 1
    if reached.compiled and steps <= _SHORT:
        reached = replace(reached, compiled=False, horizon=steps)
    is_long = reached.compiled  # the interpreter cannot follow it
    for family in () if evidence.invariant or is_long else space.provable(reached):
        if lasting := shrinker.attempt(family, found, lasting=True, rounds=3):
            (found, evidence), reached = lasting, family
            break
    lasts, failed = bool(evidence.invariant), set()
    shrinker.effort = _EFFORT
    while not is_long:
        for family in (f for f in space.simpler(reached) if f not in failed):
            if smaller := shrinker.attempt(family, found, lasts, rounds=1):
                (found, evidence), reached = smaller, family
                break
            failed.add(family)
        else:
            break
    return round_off(
        space.claim,
        space.statement,
        evidence,
        lambda witness: explorer.confirm(witness, lasts),
        keep_problem=space.problem is not None,
    )


class _Shrinker:
    def __init__(self, explorer: Explorer) -> None:
        self.explorer, self.effort = explorer, _EFFORT

    def attempt(
        self, family: Family, model: Population, lasting: bool, rounds: int
    ) -> Found | None:
        """A few rounds in one family: the first starts from `model`, and the others afresh."""
        generations = affordable(family, 2 * GENERATIONS, least=4)
        generations = min(generations, GENERATIONS)
        batch = BATCH if generations == GENERATIONS else BATCH // 4
        for start in (model, *[None] * (rounds - 1)):
            if self.effort <= 0:
                break
            population = self.explorer.population(family, start)
            evidence = self.explorer.evolve(population, generations, batch, 30 * batch, lasting)
            self.effort -= family.cost * population.generations
            if evidence:
                return population, evidence
        return None
