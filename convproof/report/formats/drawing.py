"""Matplotlib's part in a figure. Its settings are left as they were, and no window is opened."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from matplotlib import figure, rc_context
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from convproof.report.formats.document import Images

_DPI = 160
_LAYOUT_TABLES = ["GDEF", "GPOS", "GSUB", "MATH", "kern"]
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


class _Drawing(figure.Figure):
    def _repr_png_(self) -> bytes:
        """A notebook shows Matplotlib's own figures only once pyplot has been used."""
        return _png(self, dpi=100)


@contextmanager
def blank(width: float, height: float) -> Iterator[figure.Figure]:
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
        warnings.filterwarnings("ignore", "Matplotlib currently does not support")
        yield _Drawing(figsize=(width, height), layout="constrained")


def images(drawing: figure.Figure) -> Images:
    """Render `drawing`, inside its `blank` block. The same drawing gives the same bytes."""
    # While a figure has a layout engine, each file costs a second drawing. So lay it out once.
    usual, engine, pdf = drawing.dpi, labelled(drawing).get_layout_engine(), io.BytesIO()
    assert engine
    drawing.set_dpi(_DPI)
    engine.execute(drawing)
    drawing.set_dpi(usual)
    with rc_context({"figure.autolayout": False, "figure.constrained_layout.use": False}):
        drawing.set_layout_engine(None)
    png = _png(drawing, _DPI)
    with _bare_fonts():
        drawing.savefig(
            pdf, format="pdf", metadata=dict.fromkeys(["Creator", "Producer", "CreationDate"])
        )
    return Images(png, pdf.getvalue(), drawing)


@contextmanager
def _bare_fonts() -> Iterator[None]:
    """A PDF places each glyph itself, so its fonts need no tables for that.

    Cutting those down to the glyphs in use would take a third of a figure's time.
    """
    from fontTools.subset import Options

    dropped = getattr(Options, "_drop_tables_default", [])
    dropped += _LAYOUT_TABLES
    try:
        yield
    finally:
        for table in _LAYOUT_TABLES:
            dropped.remove(table)


def labelled(drawing: figure.Figure) -> figure.Figure:
    for axes in drawing.axes:
        for axis in (axes.xaxis, axes.yaxis):
            if axis.get_scale() == "log":
                _label_log_axis(axis)
    return drawing


def _png(drawing: figure.Figure, dpi: int) -> bytes:
    content = io.BytesIO()
    drawing.savefig(content, format="png", dpi=dpi, metadata={"Software": None})
    return content.getvalue()


def _label_log_axis(axis: Axis) -> None:
    """The default labels need the maths parser, and collide on an axis of less than a decade."""
    low, high = sorted(axis.get_view_interval())
    if high < 100 * low and type(axis.get_major_locator()) is LogLocator:
        few = MaxNLocator(5, steps=[1, 2, 5, 10])
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)) if high > 6 * low else few)
    axis.set_major_formatter(FuncFormatter(_decimal if low > 2e-5 and high < 1e5 else _power))
    axis.set_minor_formatter(NullFormatter())


def _decimal(value: float, _position: object) -> str:
    return f"{value:.10f}".rstrip("0").rstrip(".")


def _power(value: float, _position: object) -> str:
    mantissa, exponent = f"{value:e}".split("e")
    factor = "" if float(mantissa) == 1 else f"{float(mantissa):g}×"
    return f"{factor}10{str(int(exponent)).translate(_RAISED)}"
