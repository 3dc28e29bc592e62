"""The answer of `pick`: what was read, three rates with their standing, and the scores."""

import math

import numpy as np
import pandas as pd

from convproof.model.activation import Activation
from convproof.model.wording import counted, number, safe_rate
from convproof.report.document import Block, Bullets, Code, Heading, Paragraph, Strong, Table, Text
from convproof.study.pick.baselines import Score
from convproof.study.pick.result import Pick
from convproof.study.reach import beyond_reach
from convproof.study.tally import CONFIDENCE, interval
from convproof.theory.problem import NotApplicable

_STANDINGS = {"guaranteed": "proved", "safe": "observed", "fastest": "observed"}
_FITS = {"constant": "A constant", "linear": "Linear least squares", "network": "The saved network"}
_TIE = 0.1  # dB


def opening(result: Pick) -> list[Block]:
    rates = _rates(result) if result.found.test else [Paragraph(_no_rate(result))]
    return [*_read(result), Heading("Rates"), *rates, *_scores(result)]


def score_text(result: Pick, value: float | None) -> str:
    if value is None or math.isnan(value):
        return "–"
    return f"{value:.1%}" if result.job.data.labels else f"{value:z.1f} dB".replace("inf", "∞")


def row_at(result: Pick, eta: float) -> pd.Series:
    return result.summary.set_index("eta").loc[eta]  # type: ignore[return-value]


def _read(result: Pick) -> list[Block]:
    job, network = result.job, result.job.network
    notes: list[Text] = [*job.data.notes]
    if job.data.held_out is None:
        notes.append("No rows are held out, so the scores say nothing of new data.")
    notes.append(f"The network is {network}, with {counted(network.size, 'weight')}.")
    if missed := beyond_reach(network.output_activation, job.data.train.targets):
        remedy = 'Use output_activation = "identity", or scale the targets.'
        notes.append((Strong(f"{missed}."), f" {remedy}"))
    elif network.output_activation.is_identity and (
        missed := beyond_reach(Activation.of("tanh"), job.as_read.train.targets)
    ):
        notes.append(f"Its linear output reaches every target. As read, {missed}.")
    return [Heading("Data and network"), Bullets(notes)]


def _rates(result: Pick) -> list[Block]:
    job, rows = result.job, []
    part = "train" if job.data.held_out is None else "held_out"
    for name, eta in result.rates.items():
        if eta is None:
            standing = "not applicable" if name == "guaranteed" else "none found"
            rows.append([name.capitalize(), "–", "–", standing, "–", "–"])
            continue
        row = row_at(result, eta)
        rows.append(
            [
                name.capitalize(),
                number(eta),
                safe_rate(float(f"{result.torch_rate(eta):.15g}"), 4),
                _STANDINGS[name],
                f"{row['runs'] - row['monotone']:,.0f} of {row['runs']:,.0f}",
                score_text(result, row.get(f"score_{part}_median")),
            ]
        )
    header = ["Rate", "η", "PyTorch lr", "Standing", "Starts that rose", "Median held-out score"]
    width = len(header) - (job.data.held_out is None)
    return [
        Table(header[:width], [row[:width] for row in rows], "rates"),
        Bullets([_guaranteed(result), _safe(result), _fastest(result)]),
        *map(Paragraph, _scope(result)),
    ]


def _guaranteed(result: Pick) -> Text:
    setting = result.job.setting
    if isinstance(result.proved, NotApplicable):
        return Strong("Guaranteed:"), f" the theorem is not applicable: {result.proved.reason}."
    return Strong("Guaranteed:"), (
        f" at this rate or below, in exact arithmetic, the error cannot rise in the first "
        f"{counted(setting.steps, 'step')}, from any start whose real components all lie within "
        f"±{setting.init:g}."
    )


def _safe(result: Pick) -> Text:
    setting, test = result.job.setting, result.found.test
    assert test
    if result.eta_safe is None:
        return Strong("Safe:"), " at no rate tried did the error fall steadily from every start."
    return Strong("Safe:"), (
        f" with {CONFIDENCE:.0%} confidence, at least {result.share_assured:.1%} of starts drawn "
        f"uniformly within ±{setting.init:g} never raise the error in "
        f"{counted(setting.steps, 'step')}. It was tested on {len(test.seeds):,} starts that had "
        "no part in the search. A longer run may need a lower rate; steps = N tests that."
    )


def _fastest(result: Pick) -> Text:
    fastest = result.found.test and result.found.test.fastest
    assert fastest
    row, steps = fastest.row, counted(result.job.setting.steps, "step")
    said = (
        f" the median start ended with the least training error after {steps}, not yet converged."
    )
    if fastest.goal == "convergence":
        said = (
            f" the median start converged soonest, in {row['steps_to_converge_median']:,.0f} steps."
        )
    if row["non_finite"]:
        said += f" {counted(int(row['non_finite']), 'start')} overflowed."
    return Strong("Fastest:"), said


def _scope(result: Pick) -> list[Text]:
    job, trained = result.job, len(result.job.data.train)
    said: list[Text] = [
        (
            Strong("These hold for full-batch gradient descent only,"),
            " on this network with the data scaled as above: not for mini-batches, momentum or "
            f"Adam. η is for E = ½Σ|y − d|² over the {trained:,} training rows. The PyTorch rate, "
            f"η × {result.torch_rate(1):,.10g}, is for ",
            Code("torch.optim.SGD"),
            " with the loss ",
            Code("(y - d).abs().square().mean()" if job.network.is_complex else "MSELoss()"),
            ".",
        )
    ]
    if job.options.max_rows:
        scaled = result.eta_safe and result.eta_safe * trained / job.rows_in_all
        example = f", which makes the safe rate {safe_rate(scaled)}" if scaled else ""
        said.append(
            (
                Strong(f"η is too large for all {job.rows_in_all:,} rows,"),
                " since E is a sum. To train on all of them, keep the PyTorch rate, or multiply η "
                f"by {trained:,}/{job.rows_in_all:,}{example}. That is an estimate, neither proved "
                f"nor observed; max_rows = {job.rows_in_all} tests it.",
            )
        )
    return said


def _no_rate(result: Pick) -> Text:
    rates = result.summary["eta"]
    return Strong("No rate is recommended."), (
        f" At none of {counted(len(rates), 'rate')} from {number(rates.min())} to "
        f"{number(rates.max())} did the median start lower its error without saturating. Check "
        "the scaling of inputs and targets, the activations, and the size of the starting weights."
    )


def _scores(result: Pick) -> list[Block]:
    data, scores = result.job.data, result.scores
    width = 2 + (data.held_out is not None)
    rows = [
        [_FITS[name], score_text(result, s.train), score_text(result, s.held_out)][:width]
        for name, s in scores.items()
    ]
    said = _verdict(result, scores) if "network" in scores else []
    if not data.labels:
        score, limit = result.plain_linear
        said.append(
            f"Plain least squares on {len(result.job.as_read.train):,} rows, with no scaling, bias "
            f"or held-out part, reaches {score_text(result, score)}, and its step limit 2/σ² is "
            f"{number(limit)}."
        )
    return [
        Heading(data.metric[0].upper() + data.metric[1:]),
        Table(["Fit", "Training", "Held out"][:width], rows, "scores"),
        *[Paragraph(" ".join(said))] * bool(said),
    ]


def _verdict(result: Pick, scores: dict[str, Score]) -> list[str]:
    data, best = result.job.data, result.best
    assert best
    sign, rows = 1 if data.higher_is_better else -1, len(data.held_out or data.train)
    network, linear, constant = (
        sign * scores[k].decisive for k in ("network", "linear", "constant")
    )
    gap = abs(network - linear)
    where = "On the training rows" if data.held_out is None else "On the held-out rows"
    by = counted(round(gap * rows), "row") if data.labels else score_text(result, gap)
    if network == linear or (gap < _TIE and not data.labels):
        said = [f"{where}, the network does no better than the linear fit."]
    elif network > linear:
        said = [f"{where}, the network beats the linear fit by {by}."]
    else:
        said = [f"{where}, the linear fit beats the network by {by}."]
    if network <= constant + _TIE * (not data.labels):
        said.append("The network does no better than a constant, so it has learnt nothing of use.")
    if data.labels and data.held_out is not None:
        low, high = interval(np.array(round(network * rows)), rows)
        said.append(
            f"With {rows:,} rows, the network's accuracy has a {CONFIDENCE:.0%} interval of "
            f"{low:.0%} to {high:.0%}."
        )
    return [
        *said,
        f"The saved network is the run with the least training error (η = {number(best.eta)}, "
        f"seed {best.seed}).",
    ]
