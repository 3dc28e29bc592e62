"""What all figures share. No global state of Matplotlib is touched, and no window is opened."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from matplotlib import figure, rc_context
from matplotlib.ticker import FuncFormatter, NullFormatter

from convproof.report.document import Figure

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY, YELLOW, GREY = COLOURS = (
    "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#F0E442", "#666666",
)  # fmt: skip


@contextmanager
def canvas(width: float = 7.5, height: float = 3.4) -> Iterator[figure.Figure]:
    """A new figure, in inches. Within this block labels are plain text, so $ means $."""
    style = {
        "text.parse_math": False,
        "text.usetex": False,
        "font.size": 9,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
        "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    }
    with rc_context(style), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield figure.Figure(figsize=(width, height), layout="constrained")


def finish(drawing: figure.Figure, name: str, caption: str) -> Figure:
    """Render `drawing`, inside its `canvas` block. The same drawing gives the same bytes."""
    for axes in drawing.axes:
        for axis in (axes.xaxis, axes.yaxis):
            if axis.get_scale() == "log":  # the default labels need the maths parser
                axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
                low, high = sorted(axis.get_view_interval())
                wide = high > 10 * low
                axis.set_minor_formatter(NullFormatter() if wide else axis.get_major_formatter())
    png, pdf = io.BytesIO(), io.BytesIO()
    drawing.savefig(png, format="png", dpi=130, metadata={"Software": None})
    drawing.set_layout_engine("none")
    drawing.savefig(
        pdf, format="pdf", metadata=dict.fromkeys(["Creator", "Producer", "CreationDate"])
    )
    return Figure(name, caption, png.getvalue(), pdf.getvalue())
