"""The hunt for a counterexample to one statement: search, confirm, strengthen and shrink."""

import math
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace

import numpy as np

from convproof.base import limits
from convproof.base.checks import whole_number
from convproof.base.errors import InputError
from convproof.base.heap import keep_freed_memory
from convproof.base.progress import SILENT, Progress
from convproof.formula.ball_matrices import one_blas_thread
from convproof.proof.search.confirm import Evidence
from convproof.proof.search.explore import Explorer
from convproof.proof.search.families.family import Family
from convproof.proof.search.families.space import Space
from convproof.proof.search.shrink import perfect
from convproof.proof.search.ties import find_tie
from convproof.theory.problem import Problem
from convproof.theory.theorem import Statement, Theorem

REFUTED, ON_PREFIX, NOT_REFUTED = "refuted", "refuted-on-prefix", "not-refuted"
TRIALS = 400_000  # by default, for a statement that one step can break

_MAX_TRIALS = 100_000_000
_FAR_OFF = 0.1  # a search whose closest ratio is below this put the statement under no strain
_LONG_COST = 4  # times fewer trials where a run's past matters, so that each takes many steps
_SEARCH_COST = 10  # times fewer trials with a line search, where a batch waits for its longest
_STUDY_WORK = 300_000_000  # weights times samples times steps, by default, within a study
_STUDY_SIZE = 5_000_000  # weights times samples


@dataclass(frozen=True, eq=False)
class Finding:
    """What became of one statement. `evidence` is the counterexample, or else the closest run.

    `met` counts the trials that met the hypotheses, and `dismissed` the apparent violations that
    ball arithmetic did not confirm. `families` are those in which some did, each with the most
    steps after which one could still tell.
    """

    statement: Statement
    evidence: Evidence | None
    trials: int
    met: int
    dismissed: int
    families: tuple[Family, ...]

    @property
    def verdict(self) -> str:
        if self.counterexample is None:
            return NOT_REFUTED
        return REFUTED if self.counterexample.invariant else ON_PREFIX

    @property
    def counterexample(self) -> Evidence | None:
        return self.evidence if self.evidence and self.evidence.violated else None

    @property
    def closest(self) -> float:
        """The largest ratio of the two sides found, measured in ball arithmetic. 1 is the limit."""
        return self.evidence.ratio if self.evidence else math.nan

    @property
    def was_strained(self) -> bool:
        """False if no run came near enough to the bound for its survival to say much."""
        return not self.closest < _FAR_OFF


def overall(findings: Sequence[Finding]) -> str:
    """The gravest verdict."""
    return min((f.verdict for f in findings), key=(REFUTED, ON_PREFIX, NOT_REFUTED).index)


def checked_options(trials: object, seed: object) -> tuple[int | None, int]:
    """A caller's `trials` and `seed`."""
    count = None if trials is None else whole_number("trials", trials, 1)
    limits.refuse_above(_MAX_TRIALS, count or 0, "trials", "Use fewer, with several seeds.")
    return count, whole_number("seed", seed, 0)


def hunt(
    claim: Theorem,
    statement: Statement,
    problem: Problem | None = None,
    *,
    trials: int | None = None,
    seed: int = 0,
    progress: Progress = SILENT,
) -> Finding:
    """Search all that `claim` covers, or only the starts and rates of `problem`."""
    keep_freed_memory()
    space = Space(claim, statement, problem)
    explorer, usual = Explorer(space, np.random.default_rng(seed)), _usual_budget(space)
    with one_blas_thread() if problem else nullcontext():  # only a study's matrices can be large
        found = explorer.explore(trials or usual, usual, progress)
    seen, spent = explorer.populations, explorer.spent
    met = sum(population.met for population in seen)
    families = tuple(replace(p.family, horizon=p.reached) for p in seen if p.met)
    search = spent, met, explorer.dismissed, families
    if not found and (tie := find_tie(space, explorer.rng)):
        return Finding(statement, tie, *search)
    if not met:
        wanted = " and ".join(c.text for c in (*claim.when, *claim.always)) or "the hypotheses"
        raise InputError(
            f"{claim.name}: none of {spent:,} trials met {wanted} with finite values and a step "
            f"above rounding, so {statement.subject} was not tested. {space.why_unmet()}"
        )
    found = found or explorer.closest()
    evidence = found and (perfect(explorer, *found) if found[1].violated else found[1])
    return Finding(statement, evidence, *search)


def _usual_budget(space: Space) -> int:
    """Fewer trials where each takes many steps or line searches, or the problem is large."""
    share = _SEARCH_COST if space.claim.training.method.searches else 1
    if (problem := space.problem) is None:
        return TRIALS // max(share, _LONG_COST if space.remembers else 1)
    size = problem.network.size * len(problem.data)
    limits.refuse_above(
        _STUDY_SIZE, size, "weights times samples", "Name the claim in the study file instead."
    )
    work = size * problem.network.parts**2 * float(np.mean(space.horizons))
    return int(np.clip(float(f"{_STUDY_WORK / work:.1g}") / share, 100, TRIALS // share))
