"""Figures that compare the methods on one problem."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from convproof.base.checks import Floats
from convproof.base.wording import counted, number
from convproof.report.formats import canvas as c
from convproof.report.formats.document import Figure
from convproof.study.analysis.summary import quantile
from convproof.study.findings.comparison import MAX_DRAWN, SCIPY, Comparison, Entry
from convproof.study.findings.setting import Findings, shared_unit

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Drawing

_COLOURS = (c.BLUE, c.ORANGE, c.GREEN, c.RED, c.PURPLE, c.SKY, c.GREY)  # SciPy is black
_POINTS = 160
_HALF_LINE = 45  # characters of a legend


def curves(compared: Comparison, suffix: str) -> Figure:
    group = compared.group
    lines = [
        (f"{found.setting.method_label}, η = {number(found.shown_rate)}", colour, found.curves)
        for found, colour in zip(group[:MAX_DRAWN], _COLOURS, strict=False)
    ]
    starts, target = group[0].curves["run"].nunique(), group[0].setting.sweep.target_error
    if (scipy := compared.scipy) is not None:
        lines.append((SCIPY, "black", scipy[scipy["run"] < starts]))
    unit = shared_unit(group)
    with c.canvas(6.2, 4.4) as drawing:
        grid = drawing.subplots(2, 2, sharex="col", sharey="row")
        for row, y, y_label in zip(grid, ("error", "gradient"), ("error E", "‖∇E‖"), strict=True):
            for axes, x in zip(row, ("step", "evaluations"), strict=True):
                for label, colour, history in lines:
                    axes.plot(*median_curve(history, x, y), color=colour, lw=1.2, label=label)
            if row[1].dataLim.y1 > 10 * row[1].dataLim.y0 > 0:
                c.log_scale(row[0])
            row[0].set_ylabel(y_label)
        _legend(drawing, grid[0, 0])
        for top, bottom, x_label in zip(*grid, (f"{unit}s", "evaluations"), strict=True):
            bottom.set_xlim(1, max(2, bottom.dataLim.x1))
            bottom.set(xscale="log", xlabel=x_label)
            if target:
                top.axhline(target, color=c.GREY, linestyle=":", linewidth=0.8)
        caption = (
            f"Each method at its fastest rate, against {unit}s and against evaluations: the median "
            f"of only the first {counted(starts, 'start')}, until half of them have stopped."
            + " The dotted line is the target." * bool(target)
            + f" Only the first {MAX_DRAWN} methods are drawn." * (len(group) > MAX_DRAWN)
        )
        return c.finish(drawing, f"methods{suffix}", caption)


def median_curve(history: pd.DataFrame, x: str, y: str) -> tuple[Floats, Floats]:
    """The median over runs of `y` against `x`. A run that has ended keeps its last value."""
    runs = [rows for _, rows in history.groupby("run")]
    end = max(1, quantile(np.array([rows[x].iloc[-1] for rows in runs], np.float64)))
    places = np.unique(np.geomspace(1, end, _POINTS).round())
    if (history[y] < 0).any():  # as a loss or an objective of the user's may be
        lines = [np.interp(places, rows[x], rows[y].clip(-1e300, 1e300)) for rows in runs]
        return places, c.drawable(np.array([*map(quantile, np.transpose(lines))]), signed=True)
    logs = [np.interp(places, rows[x], np.log(rows[y].clip(1e-300, 1e300))) for rows in runs]
    return places, c.drawable(np.exp([quantile(column) for column in np.transpose(logs)]))


def tuning(entries: Sequence[Entry], suffix: str) -> Figure:
    with c.canvas(5.6, 3.0) as drawing:
        axes = drawing.subplots()
        for index, entry in enumerate(e for e in entries[:MAX_DRAWN] if e.found):
            _draw_costs(axes, entry, _style(index))
        if not entries[-1].found and np.isfinite(entries[-1].cost):
            axes.axhline(entries[-1].cost, color="black", linewidth=1.2, label=SCIPY)
        c.rate_axis(axes, "η")
        axes.set_ylabel("evaluations to the target")
        c.log_scale(axes)
        _legend(drawing, axes)
        caption = (
            "How much tuning matters: the median start's evaluations at each η. A hollow marker "
            "means that some run rose. Where there is no marker, the target was not reached."
        )
        return c.finish(drawing, f"tuning{suffix}", caption)


def _draw_costs(axes: "Axes", entry: Entry, style: dict[str, Any]) -> None:
    assert entry.found
    summary = entry.found.summary
    eta, costs = summary["eta"].to_numpy(), c.drawable(summary["target_evaluations_median"])
    rose = (summary["monotone"] < summary["runs"]).to_numpy()
    axes.plot(eta, costs, "o-", label=entry.name, **style)
    axes.plot(eta[rose], costs[rose], "o", markerfacecolor="white", **style)


def monotone(group: Sequence[Findings], suffix: str) -> Figure:
    one_problem = len({found.setting.problem_label for found in group}) == 1
    methods = (found.setting.training.method for found in group[:MAX_DRAWN])
    meanings = dict.fromkeys(
        f" For {x.name}, η is the {x.eta_means}." for x in methods if x.eta_means != "rate"
    )
    with c.canvas(5.6, 3.0) as drawing:
        axes = drawing.subplots()
        for index, found in enumerate(group[:MAX_DRAWN]):
            summary, setting = found.summary, found.setting
            label = setting.method_label if one_problem else setting.label
            share = summary["monotone"] / summary["runs"]
            axes.plot(summary["eta"], share, "o-", label=label, **_style(index))
        c.rate_axis(axes, "η")
        axes.set(ylabel="monotone runs", ylim=(-0.05, 1.05))
        axes.yaxis.set_major_formatter(c.PERCENT)
        _legend(drawing, axes)
        caption = (
            f"The share of starts whose error never rose.{''.join(meanings)} Monotone is not yet "
            "successful: a huge rate can throw a run into saturation, where it stays."
        )
        return c.finish(drawing, f"descent{suffix}", caption)


def _legend(drawing: "Drawing", axes: "Axes") -> None:
    handles, labels = axes.get_legend_handles_labels()
    columns = 1 if any(len(label) > _HALF_LINE for label in labels) else 2
    drawing.legend(handles, labels, loc="outside lower center", ncols=columns)


def _style(index: int) -> dict[str, Any]:
    """Earlier markers are larger, so that they show where methods coincide."""
    return {"color": _COLOURS[index], "linewidth": 1, "markersize": max(7 - 1.5 * index, 3)}
