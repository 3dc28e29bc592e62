"""Each result as a notebook shows it: a short table, and a figure. See `base/shown.py`."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from convproof.base.wording import counted, edge_text, number, rate_text, sentence
from convproof.report.audit.compose import overview
from convproof.report.check import compose as check_report
from convproof.report.formats import canvas as c
from convproof.report.formats import document as d
from convproof.report.formats.drawing import labelled
from convproof.report.formats.html import fragment
from convproof.report.pick import figures as pick_figures
from convproof.report.pick.answer import in_short
from convproof.report.pick.scores import score_table
from convproof.report.study import compose as study_report
from convproof.study.analysis.summary import median_edge
from convproof.study.findings.result import StudyResult

__all__ = ["fragment"]

_ROWS = 12  # rates in a short table
_CURVES = 24


def runs(result: Any) -> list[d.Block]:
    """A row per rate, or per stretch of rates if there are many."""
    table, rows = result.table, []
    for rates in np.array_split(np.unique(table["eta"]), min(_ROWS, table["eta"].nunique())):
        part = table[table["eta"].between(rates[0], rates[-1])]
        shown = " to ".join(dict.fromkeys(map(number, rates[[0, -1]])))
        counts = len(part), part["monotone"].sum(), (part["rise_bound"] == 0).sum()
        proved = f"{counts[2]:,}" if part["proved_steps"].notna().any() else "–"
        ends = (number(part[name].median()) for name in ("error_end", "gradient_end"))
        outcome = str(part["outcome"].mode()[0])
        rows.append([shown, f"{counts[0]:,}", f"{counts[1]:,}", proved, *ends, outcome])
    header = ["η", "Runs", "Monotone", "Proved so", "Median error", "Median gradient", "Most are"]
    return [
        d.Paragraph(f"{counted(len(table), 'run')}, at their last step:"),
        d.Table(header, rows),
    ]


def draw_runs(result: Any) -> Figure:
    """The curves of a spread of the runs if there is a history, and else the final errors."""
    table, history = result.table, result.history
    with c.canvas(height=3.0) as drawing:
        if history is None:
            axes = drawing.subplots()
            for monotone, colour, label in ((True, c.BLUE, "monotone"), (False, c.RED, "rose")):
                part = table[table["monotone"] == monotone]
                errors = c.drawable(part["error_end"], signed=True)
                axes.plot(part["eta"], errors, ".", color=colour, alpha=0.5, label=label)
            c.rate_axis(axes, "η")
            axes.set_ylabel("error E at the end")
            axes.legend()
            if (table["error_end"] > 0).all():
                c.log_scale(axes)
            return labelled(drawing)
        names = {"error": "error E", "gradient": "‖∇E‖", "weight_norm": "‖W‖"}
        chosen = np.unique(np.linspace(0, len(table) - 1, _CURVES).astype(int))
        for axes, (name, label) in zip(drawing.subplots(1, 3), names.items(), strict=True):
            for run, rows in history[history["run"].isin(chosen)].groupby("run"):
                colour = c.BLUE if table["monotone"][run] else c.RED
                values = c.drawable(rows[name], signed=True)
                axes.plot(rows["step"], values, color=colour, alpha=0.6, linewidth=0.9)
            axes.set(xlabel="step", ylabel=label)
            if (history[name] > 0).all():
                c.log_scale(axes)
        drawing.suptitle(f"{len(chosen)} of {len(table):,} runs: blue if monotone, orange if not")
        return labelled(drawing)


def edges(table: pd.DataFrame) -> list[d.Block]:
    rows = []
    for label, part in _by_setting(table)[:_ROWS]:
        lowest = part["eta_edge_low"].min(), part["eta_edge_high"].min()
        rows.append([*label, f"{len(part):,}", edge_text(*median_edge(part)), edge_text(*lowest)])
    header = ["Setting"] * ("setting" in table) + ["Starts", "Median edge", "Lowest edge"]
    return [d.Table(header, rows)]


def draw_edges(table: pd.DataFrame) -> Figure:
    with c.canvas(height=3.0) as drawing:
        axes = drawing.subplots()
        for (label, part), colour in zip(_by_setting(table), c.COLOURS, strict=False):
            found = np.sort(part["eta_edge_high"])
            shares, name = np.arange(1, len(found) + 1) / len(found), f"setting {''.join(label)}"
            axes.step(c.drawable(found), shares, ".-", where="post", color=colour, label=name)
        c.rate_axis(axes, "η")
        axes.set(ylabel="share of starts past their edge", ylim=(0, 1.05))
        if "setting" in table:
            axes.legend()
        return labelled(drawing)


def _by_setting(table: pd.DataFrame) -> list[tuple[list[str], pd.DataFrame]]:
    if "setting" not in table:
        return [([], table)]
    return [([str(setting)], part) for setting, part in table.groupby("setting")]


def study(result: StudyResult) -> list[d.Block]:
    return study_report.opening(result)


def draw_study(result: StudyResult) -> Figure:
    """The first figure of its report."""
    drawing: Figure = study_report.first_figure(result).images().drawing
    return drawing


def pick(result: Any) -> list[d.Block]:
    return [*in_short(result), score_table(result)]


def draw_pick(result: Any) -> Figure:
    drawing: Figure = pick_figures.rates(result).images().drawing
    return drawing


def check(result: Any) -> list[d.Block]:
    return check_report.opening(result.claim, result.findings, result.within)


def bounds(result: Any) -> list[d.Block]:
    rows = [[b.title, rate_text(b.eta), b.standing] for b in result.bounds]
    return [d.Table([f"Bound, with c2 = {result.c2:g}", "η", "Standing"], rows)]


def certificate(result: Any) -> list[d.Block]:
    return [d.Paragraph([d.Strong(sentence(result.verdict)), " ", sentence(result.reason)])]


audit = overview
