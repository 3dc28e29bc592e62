"""Paint a setting's figures from plain values, which `figures.py` gathers. See `canvas.later`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from convproof.base.checks import Floats, Numbers
from convproof.report.formats import canvas as c

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Drawing

KINDS = {
    "monotone, converged": c.BLUE,
    "monotone, not converged": c.SKY,
    "rose, then converged": c.YELLOW,
    "rose, not converged": c.ORANGE,
    "oscillating": c.RED,
    "saturated": c.GREY,
    "non-finite": "black",
}


def curves(
    drawing: "Drawing", runs: Sequence[Floats], signed: bool, wide: bool, unit: str, size: str
) -> None:
    """Each run has its steps, errors and the values called `size`. `wide` errors span decades."""
    left, right = drawing.subplots(1, 2)
    for run, (steps, errors, sizes) in reversed(list(enumerate(runs))):
        style: dict[str, Any] = {"color": c.BLUE, "linewidth": 1.8}
        style = style if run == 0 else {"color": "0.75", "linewidth": 0.8}
        left.plot(steps, c.drawable(errors, signed), **style)
        right.plot(steps, c.drawable(sizes), **style)
    if wide and not signed:
        c.log_scale(left)
    c.log_scale(right)
    left.set(xlabel=unit, ylabel="error E")
    right.set(xlabel=unit, ylabel=size)


def shares(
    drawing: "Drawing", columns: Floats, bounds: Sequence[tuple[str, float]], edge: float, rate: str
) -> None:
    """`columns` are the rates, the monotone share with its interval, and the converged share."""
    axes, (eta, monotone, low, high, converged) = drawing.subplots(), columns
    axes.fill_between(eta, low, high, color=c.BLUE, alpha=0.2, linewidth=0)
    axes.plot(eta, monotone, ".-", color=c.BLUE, label="monotone")
    axes.plot(eta, converged, ".-", color=c.GREEN, linewidth=0.8, markersize=3, label="converged")
    colours = (c.RED, c.PURPLE, c.ORANGE, c.GREY)
    for index, (label, bound) in enumerate(bounds):
        axes.axvline(bound, color=colours[index % 4], linestyle="--", label=label)
    if not np.isnan(edge):
        axes.axvline(edge, color="black", linestyle=":", label="median edge")
    c.rate_axis(axes, rate)
    axes.set(ylabel="share of starts", ylim=(-0.03, 1.03))
    axes.yaxis.set_major_formatter(c.PERCENT)
    drawing.legend(loc="outside lower center", ncols=3)


def rate_map(drawing: "Drawing", rates: Floats, kinds: Numbers, rate: str) -> None:
    """`kinds` are places in `KINDS`, by start and rate."""
    from matplotlib.colors import ListedColormap
    from matplotlib.patches import Patch
    from matplotlib.ticker import MaxNLocator

    axes = drawing.subplots()
    palette = ListedColormap(list(KINDS.values()))
    axes.pcolormesh(
        c.cell_edges(rates),
        np.arange(len(kinds) + 1),
        kinds,
        cmap=palette,
        vmin=-0.5,
        vmax=len(KINDS) - 0.5,
        rasterized=True,
    )
    c.rate_axis(axes, rate)
    axes.set_ylabel("starts, in order of their edge")
    axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    present = [
        Patch(color=colour, label=name)
        for i, (name, colour) in enumerate(KINDS.items())
        if (kinds == i).any()
    ]
    drawing.legend(handles=present, loc="outside lower center", ncols=3)
