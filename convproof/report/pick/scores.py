"""How the saved network scores beside the baselines."""

import math

import numpy as np

from convproof.model.wording import counted, number
from convproof.report.document import Block, Heading, Paragraph, Table
from convproof.study.pick.baselines import Score
from convproof.study.pick.result import Pick
from convproof.study.tally import CONFIDENCE, interval

_FITS = {"constant": "A constant", "linear": "Linear least squares", "network": "The saved network"}
_TIE = 0.1  # dB


def score_text(result: Pick, value: float | None) -> str:
    if value is None or math.isnan(value):
        return "–"
    return f"{value:.1%}" if result.job.data.labels else f"{value:z.1f} dB".replace("inf", "∞")


def score_blocks(result: Pick) -> list[Block]:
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
            f"Plain least squares on {counted(len(result.job.as_read.train), 'row')}, with no "
            f"scaling, bias or held-out part, reaches {score_text(result, score)}, and its step "
            f"limit 2/σ² is {number(limit)}."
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
        if sign * scores["network"].train > sign * scores["linear"].train + _TIE * (
            not data.labels
        ):
            said.append("The network overfits: try fewer steps, or a smaller hidden layer.")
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
