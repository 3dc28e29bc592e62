"""The top of a setting's report: the answer in a few sentences, and the ladder."""

import math

import numpy as np
import pandas as pd

from convproof.base.wording import counted, edge_text, number, rate_text
from convproof.model.formula_model import FormulaModel
from convproof.report.formats.document import Strong, Table, Text
from convproof.report.study.certificates import certified_rung
from convproof.study.analysis.ladder import Failure, Rung
from convproof.study.analysis.summary import NEGLIGIBLE
from convproof.study.findings.setting import Findings

_BATCHES = (
    "With batches, E and ∇E are those of all samples at the end of each epoch, which counts as one "
    "evaluation. At a constant rate, the updates of an epoch need not cancel at a minimum. So late "
    "rises, and a gradient that levels off, are normal there, and need not mean instability."
)


def rate_name(found: Findings) -> str:
    return found.setting.training.method.eta_means


def sentences(found: Findings) -> list[str]:
    if np.isinf(found.starts["error_start"]).all():
        return [undefined_starts(found)]
    proved = *_proved(found), _certified(found)
    said = [_observed(found), undefined_starts(found), *proved, _fastest(found)]
    return [text for text in said if text]


def notes(found: Findings) -> list[str]:
    """What the files of its parts ask a report to say, and how to read runs with batches."""
    training, network = found.setting.training, found.setting.network
    model = network.formula if isinstance(network, FormulaModel) else None
    parts = training.method, training.loss, training.penalty, model
    return [part.note for part in parts if part] + [_BATCHES] * bool(training.batches)


def alarm(found: Findings, rung: Rung, failure: Failure) -> Text:
    """What to say, before anything else, of covered runs that break a conclusion."""
    label = f" ({found.setting.label})" if found.setting.label else ""
    what = "the error rose" if failure.conclusion == "rise" else f"its {failure.conclusion} failed"
    where = "" if failure.step is None else f", at {found.setting.unit} {failure.step:,}"
    weight = (
        "Ball arithmetic confirms this for that run. Hypotheses about the whole run were checked "
        "only up to there, so this breaks a step-by-step proof, and perhaps not the theorem."
        if failure.confirmed
        else "This was seen in floating point, beyond the bound on rounding, and is not confirmed "
        "in ball arithmetic."
    )
    runs = "at least " * bool(rung.undecided) + counted(failure.count, "run")
    return (
        Strong(f"{rung.title} is {_verdict(failure)}{label}."),
        f" In {runs} that it covers, {what}: for example from seed "
        f"{failure.seed} with η = {failure.eta!r}{where}. {weight}",
    )


def ladder(found: Findings, name: str) -> Table:
    rows: list[list[Text]] = [
        [
            rung.title,
            rate_text(rung.eta),
            _standing(rung),
            "–" if rung.reason else f"{rung.covered:,}",
        ]
        for rung in found.rungs
    ]
    if found.certificates is not None:
        certified = certified_rung(found.certificates)
        rows.append([certified.name, number(certified.eta), certified.standing, ""])
    setting = found.setting
    observed = f"observed, in {counted(len(setting.seeds), 'start')} of {_length(found)}"
    clean, fastest = found.monotone_up_to, found.fastest
    rows += [
        _proved_afterwards(found),
        ["No run rose, up to", number(clean) if clean else "none", observed, ""],
        [
            "Edge: first rise of the error",
            edge_text(*found.edge),
            f"{observed}; the median start",
            "",
        ],
        [f"Fastest {rate_name(found)}", number(fastest.eta) if fastest else "none", observed, ""],
    ]
    return Table(["Bound or finding", "η", "Standing", "Runs covered"], rows, name)


def _proved_afterwards(found: Findings) -> list[Text]:
    """The largest rate up to which at least half of the runs carry a proof of their descent."""
    name, summary = "These runs, proved after the fact", found.summary
    if not summary["with_proof"].any():
        return [name, "–", "not applicable: no bound on the rounding is known for these runs", ""]
    good = summary[(2 * summary["proved_to_rounding"] >= summary["runs"]).cummin()]
    if good.empty:
        return [name, "none", "at the least rate, fewer than half of the runs were proved", "0"]
    top = good.iloc[-1]
    every, nearly = int(top["proved_every_step"]), int(top["proved_to_rounding"])
    runs, slight = counted(int(top["runs"]), "run"), f"by {NEGLIGIBLE:g} of its start"
    if every:
        standing = (
            f"at this rate the exact error provably fell at every step in {every:,} of {runs}"
        )
        if nearly > every:
            standing += f", and in {nearly - every:,} more no step raised it {slight}"
    else:
        standing = f"at this rate, in {nearly:,} of {runs}, provably no step raised the exact error"
        standing += f" {slight}"
    covered = f"{int(summary['proved_to_rounding'].sum()):,}"
    return [name, number(top["eta"]), f"{standing}; this says nothing of any other run", covered]


def undefined_starts(found: Findings) -> str:
    """What to say of starts at which the error could not be computed; empty if there are none."""
    if not (count := int(np.isinf(found.starts["error_start"]).sum())):
        return ""
    label = f" ({found.setting.label})" if found.setting.label else ""
    return (
        f"The error is undefined or overflows before the first step in {count:,} of "
        f"{counted(len(found.starts), 'start')}{label}. Those runs count as not monotone, whatever "
        "the rate. Check that the formulas are defined everywhere, and scale the data."
    )


def _length(found: Findings) -> str:
    """How long runs were watched. A stop at the first rise hides no rise."""
    ends = {"target": "the target error", "tolerance": "a small gradient"}
    early = [text for reason, text in ends.items() if reason in found.setting.sweep.stop]
    steps = counted(found.setting.steps, found.setting.unit)
    return f"up to {steps}, each ended at {' or '.join(early)}" if early else steps


def _verdict(failure: Failure) -> str:
    return "refuted on a prefix" if failure.confirmed else "observed to fail"


def _standing(rung: Rung) -> str:
    if rung.reason:
        return f"not applicable: {rung.reason}"
    if rung.broken:
        return _verdict(max(rung.broken, key=lambda failure: bool(failure.confirmed)))
    doubts = f"; {rung.doubts}" * bool(rung.undecided)
    if not rung.proved:
        tested = "not refuted by these runs" if rung.covered else "untested here"
        return f"a claim, {tested}{doubts}"
    # Each run has its own bound, so about half of the starts have a lower one than is shown.
    median = "; the median start" * (rung.eta < math.inf)
    return f"proved, given {rung.hypotheses}{median}{doubts}"


def _rose(row: pd.Series) -> str:
    """What made the runs of one rate fail."""
    return "rose or became non-finite" if row["non_finite"] else "rose"


def _observed(found: Findings) -> str:
    setting, clean, noun = found.setting, found.monotone_up_to, rate_name(found)
    rates, rose = setting.rates, setting.runs - int(found.summary["monotone"].sum())
    span = f"{counted(len(rates), noun)} from {number(rates[0])} to {number(rates[-1])}"
    opening = (
        f"In {counted(setting.runs, 'run')} of {_length(found)} "
        f"({span if len(rates) > 1 else f'η = {number(rates[0])}'}; "
        f"{counted(len(setting.seeds), 'start')}), the error"
    )
    if not rose:
        return f"{opening} never rose."
    if not clean:
        starts = len(setting.seeds)
        risen = starts - int(found.summary["monotone"].iloc[0])
        return (
            f"{opening} {_rose(found.summary.iloc[0])} even at η = {number(rates[0])}, "
            f"in {risen:,} of {counted(starts, 'run')}."
        ) + f" Try smaller {noun}s." * (not undefined_starts(found))
    if found.edge[1] == math.inf:
        return f"{opening} never rose up to η = {number(clean)}, and most starts never rose at all."
    return (
        f"{opening} never rose up to η = {number(clean)}. "
        f"The median start's edge, where it first rises, is η = {edge_text(*found.edge)}."
    )


def _proved(found: Findings) -> list[str]:
    rungs = [rung for rung in found.rungs if rung.proved and not rung.reason]
    if not rungs:
        *_, last = (rung for rung in found.rungs if rung.proved)
        return [f"No theorem gives a bound here: {last.reason}."]
    (low, high), said = found.edge, []
    for rung in rungs:
        if 0 < rung.eta < low and high < math.inf:
            ratio = number(found.edge_middle / rung.eta, 2)
            said.append(
                f"{rung.title} is {rate_text(rung.eta)} for the median start, about {ratio} times "
                "below the edge."
            )
        elif rung.eta < math.inf:
            said.append(
                f"{rung.title} is {rate_text(rung.eta)} for the median start."
                * ("η" not in rung.title)
            )
    covered = max(rung.covered for rung in rungs)
    if not covered:
        said.append(
            "No run is covered by a theorem, so this study tests none. A bound that depends on the "
            f"weights takes those reached at η = {number(found.setting.rates[0])}, and may be "
            "higher with smaller rates."
        )
    elif not any(rung.broken for rung in rungs):
        said.append(
            f"None of the {covered:,} runs that a theorem covers broke it."
            if covered > 1
            else "The one run that a theorem covers did not break it."
        )
    return said


def _certified(found: Findings) -> str:
    """Empty if no run was proved for all steps."""
    if found.certificates is None or not found.certificates["proved"].any():
        return ""
    rung = certified_rung(found.certificates)
    if math.isnan(rung.eta):
        return f"{rung.name}: {rung.standing}."
    return f"{rung.name}: descent and convergence at η = {number(rung.eta)} are {rung.standing}."


def _fastest(found: Findings) -> str:
    if (fastest := found.fastest) is None:
        return f"At no {rate_name(found)} did the median start lower its error without saturating."
    row, error = fastest.row, number(fastest.row["error_end_median"])
    if fastest.goal == "target":
        cost = counted(int(row["target_evaluations_median"]), "evaluation")
        did = f"reached E = {found.setting.sweep.target_error:g} in {cost}"
    elif fastest.goal == "convergence":
        length = counted(int(row["steps_to_converge_median"]), found.setting.unit)
        did = f"converged in {length}, to E = {error}"
    else:
        did = f"got furthest, to E = {error}, without converging"
    if "score_held_out_median" in row:
        did += f" (held-out {found.setting.data.metric}: {number(row['score_held_out_median'])})"
    rose = int(row["runs"] - row["monotone"])
    return f"The fastest {rate_name(found)} was {number(fastest.eta)}: the median start {did}" + (
        f", but {rose:,} of {counted(int(row['runs']), 'run')} {_rose(row)} on the way."
        if rose
        else "."
    )
