"""Paint the figures of `pick` from plain values, which `figures.py` gathers. See `canvas.later`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from convproof.base.checks import Floats
from convproof.base.wording import number
from convproof.report.formats import canvas as c

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Drawing

Dots = tuple[Floats, Floats, str, str, str]  # rates, errors, a marker, a colour and a label

_COLOURS = {"guaranteed": c.GREEN, "safe": c.BLUE, "fastest": c.ORANGE}
_COLOURS |= {"lowest": c.GREEN, "highest": c.BLUE, "breaks": c.RED, "middle": c.PURPLE}


def rates(drawing: "Drawing", dots: Sequence[Dots], marked: Mapping[str, float]) -> None:
    axes = drawing.subplots()
    for eta, error, marker, colour, label in dots:
        axes.plot(eta, error, marker, c=colour, ms=4.5, label=label)
    c.log_scale(axes)
    for name, rate in marked.items():
        dashes, label = "--" if name == "fastest" else "-", f"{name}: {number(rate)}"
        axes.axvline(rate, color=_COLOURS[name], linestyle=dashes, label=label, zorder=0)
    axes.set(xscale="log", xlabel="learning rate η", ylabel="median error E at the end")
    drawing.legend(loc="outside right center")


def descent(drawing: "Drawing", curves: Mapping[str, tuple[Floats, Floats]], unit: str) -> None:
    axes = drawing.subplots()
    for name, (steps, error) in curves.items():
        width = 1.8 if name in ("guaranteed", "safe") else 0.9
        axes.plot(steps, error, color=_COLOURS[name], label=name, linewidth=width)
    c.log_scale(axes)
    axes.set(xlabel=unit, ylabel="error E")
    drawing.legend(loc="outside right center")
