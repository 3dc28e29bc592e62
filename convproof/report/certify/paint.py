"""Paint a run's curves from plain values, which `compose.py` gathers. See `canvas.later`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from convproof.base.checks import Floats
from convproof.report.formats import canvas as c

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Drawing


class Marks(NamedTuple):
    """The steps up to `shaded` are proved. `lines` have a step and a colour, by their labels."""

    last: int
    shaded: int | None
    lines: Mapping[str, tuple[int | None, str]]


def curves(
    drawing: "Drawing",
    steps: Floats,
    series: Mapping[str, Floats],
    eigenvalues: Floats | None,
    eta: float,
    marks: Marks,
) -> None:
    """`eigenvalues` has a row of steps, and one of values."""
    panels = drawing.subplots(1, 2 + (eigenvalues is not None), sharex=True)
    for axes, (label, values) in zip(panels, series.items(), strict=False):
        axes.plot(steps, c.drawable(values), color=c.BLUE, linewidth=1)
        axes.set_ylabel(label)
        c.log_scale(axes)
    if eigenvalues is not None:
        places, top = eigenvalues
        panels[2].plot(places, c.drawable(top, signed=True), color=c.BLUE, linewidth=1)
        if 2 / eta < 10 * np.abs(top).max(initial=0) < c.MOST:
            panels[2].axhline(2 / eta, color=c.GREY, linestyle="--", label="2/η")
        panels[2].set(ylabel="top eigenvalue of the Hessian")
    for axes in panels:
        _mark(axes, marks, labelled=axes is panels[0])
    if labels := sum(len(axes.get_legend_handles_labels()[1]) for axes in panels):
        drawing.legend(loc="outside upper center", ncols=labels)


def _mark(axes: "Axes", marks: Marks, labelled: bool) -> None:
    from matplotlib.ticker import EngFormatter

    if marks.shaded is not None:
        label = "exact run is monotone" * labelled
        axes.axvspan(0, marks.shaded, color=c.GREEN, alpha=0.12, lw=0, label=label)
    for label, (at, colour) in marks.lines.items():
        if at is not None and at <= marks.last:
            axes.axvline(at, color=colour, linestyle=":", label=label * labelled)
    axes.set_xscale("symlog", linthresh=1, linscale=0.3)
    axes.set(xlabel="step", xlim=(0, max(marks.last, 1)))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
