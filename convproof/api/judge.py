"""Search each statement of a claim. Where helpers were hired, they begin with the last.

A search is decided by its seed, so it does not matter who makes it. This process waits for no
helper: it takes each statement in turn, and stops as soon as a helper has the answer.
"""

from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from convproof.base.helpers import Helpers
from convproof.base.progress import Preceded, Progress
from convproof.catalog import Files
from convproof.model.dataset import Dataset
from convproof.model.network import Network
from convproof.model.training import Training
from convproof.proof.limits.beyond_prefix import extended
from convproof.proof.limits.finding import refute_limit
from convproof.proof.search.hunt import Finding, hunt
from convproof.proof.search.open_constants import hunt_open
from convproof.theory.claims.reader import Source, read_claim
from convproof.theory.problem import Problem
from convproof.theory.theorem import LIMIT, Statement, Theorem

SEARCHERS = Helpers()


@dataclass(frozen=True)
class Order:
    """All that a helper needs to make the same search. `files` holds the texts that were read."""

    source: Source
    files: Files
    within: tuple[Network, Dataset, Training] | None
    trials: int | None
    seed: int


def judge_all(
    claim: Theorem, problem: Problem | None, order: Order, progress: Progress
) -> tuple[Finding, ...]:
    """`claim` and `problem` are what `order` stands for."""
    numbered, findings = list(enumerate(claim.statements)), []
    theirs = {
        index: SEARCHERS.order(_survives, order, index)
        for index, statement in reversed(numbered[1:])
        if statement.kind != LIMIT and not claim.unfixed(statement)
    }
    for index, statement in numbered:
        share: Progress = _Share(progress, index, len(numbered))
        if index in theirs and not theirs[index].cancel():
            share = Preceded(share, partial(_give_way, theirs[index]))
        try:
            share.update(0, 1)
            findings.append(_judge(claim, statement, problem, order, share))
        except _Overtaken as helped:
            findings.append(replace(helped.args[0], statement=statement))
    return tuple(findings)


def _judge(
    claim: Theorem, statement: Statement, problem: Problem | None, order: Order, progress: Progress
) -> Finding:
    search: dict[str, Any] = {"trials": order.trials, "seed": order.seed, "progress": progress}
    if statement.kind == LIMIT:
        return refute_limit(claim, statement, problem, **search)
    find = hunt_open if claim.unfixed(statement) else hunt
    return extended(claim, find(claim, statement, problem, **search))


def _survives(order: Order, index: int) -> Finding | None:
    """In a helper. A counterexample names the claim's own symbols, so it is not sent back."""
    claim, problem = read_claim(order.source, order.files), None
    if order.within:
        network, data, training = order.within
        claim, problem = claim.on(network, training), Problem(network, data)
    finding = hunt(claim, claim.statements[index], problem, trials=order.trials, seed=order.seed)
    return None if finding.counterexample else finding


class _Overtaken(Exception):
    """With a helper's finding."""


def _give_way(theirs: Future[Finding | None]) -> None:
    if theirs.done() and (finding := theirs.result()):
        raise _Overtaken(finding)


class _Share(Progress):
    """The progress of one of `count` searches."""

    def __init__(self, whole: Progress, index: int, count: int) -> None:
        self.whole, self.index, self.count = whole, index, count

    def update(self, done: float, total: float) -> None:
        self.whole.update(self.index + done / total, self.count)
