"""What all figures share. Matplotlib is slow to import, so that waits until one is drawn."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from convproof.base.checks import Floats
from convproof.base.helpers import Helpers
from convproof.report.formats.document import Figure, Images

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Drawing

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY, YELLOW, GREY = COLOURS = (
    "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#F0E442", "#666666",
)  # fmt: skip
LEAST, MOST = 1e-100, 1e100  # beyond these, the ticks of a logarithmic axis can overflow
PERCENT = "{x:.0%}"  # for the ticks of a share


def canvas(width: float = 7.5, height: float = 3.4) -> AbstractContextManager["Drawing"]:
    """A new figure, in inches. Within this block labels are plain text, so $ means $."""
    from convproof.report.formats.drawing import blank

    return blank(width, height)


def finish(drawing: "Drawing", name: str, caption: str) -> Figure:
    """Render `drawing`, inside its `canvas` block."""
    from convproof.report.formats.drawing import images

    made = images(drawing)
    return Figure(name, caption, lambda: made)


def later(
    name: str, caption: str, size: tuple[float, float], paint: Callable[..., None], *values: Any
) -> Figure:
    """The figure that `paint(drawing, *values)` fills, when it is needed or in another process.

    So `paint` belongs in a module that is quick to import, and `values` are arrays and text.
    """
    theirs = PAINTERS.order(_files, size, paint, values)
    return Figure(name, caption, cache(lambda: theirs.result() or _painted(size, paint, values)))


def _rehearse() -> None:
    """The first figure imports and loads all that the others need."""
    _painted((2, 2), lambda drawing: drawing.subplots().set(xscale="log", xlabel="η"), ())


PAINTERS = Helpers(_rehearse)  # so that a command neither imports Matplotlib nor draws in turn


def _files(*order: Any) -> Images:
    return _painted(*order)._replace(drawing=None)


def _painted(size: tuple[float, float], paint: Callable[..., object], values: Any) -> Images:
    with canvas(*size) as drawing:
        paint(drawing, *values)
        return finish(drawing, "", "").images()


def drawable(values: ArrayLike, signed: bool = False) -> Floats:
    """What a logarithmic axis can show or, if `signed`, a linear one. The rest becomes a gap."""
    array = np.asarray(values, np.float64)
    return np.where((array > (-MOST if signed else LEAST)) & (array < MOST), array, np.nan)


def log_scale(axes: "Axes") -> None:
    """A logarithmic y axis, unless there is nothing to put on it."""
    if any(np.isfinite(np.asarray(line.get_ydata(), float)).any() for line in axes.lines):
        axes.set_yscale("log")


def rate_axis(axes: "Axes", label: str) -> None:
    """A logarithmic x axis for the rates that have been drawn."""
    low, high = axes.dataLim.intervalx
    if low < LEAST or high > MOST:
        axes.set_xlim(np.clip(low, LEAST, MOST / 10), np.clip(high, 10 * LEAST, MOST))
    axes.set(xscale="log", xlabel=label)


def cell_edges(centres: Floats) -> Floats:
    """The borders of cells around rising positive numbers, halfway by ratio."""
    logs = np.log(centres)
    steps = np.diff(logs) if len(logs) > 1 else np.ones(1)
    upper = logs + np.append(steps, steps[-1])[: len(logs)] / 2
    return np.asarray(np.exp(np.append(logs[0] - steps[0] / 2, upper).clip(-700, 700)))
