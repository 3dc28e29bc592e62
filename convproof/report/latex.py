"""Tables as LaTeX, to be \\input into a paper. They need only the booktabs package."""

import unicodedata

from convproof.report import document as d

_WRAPS_AT = 28  # characters; a column with a longer cell becomes a paragraph
_LINE = 80  # characters of small type across a page, about

_GREEK = "alpha beta gamma delta epsilon eta theta kappa mu pi rho sigma tau psi Delta Lambda Sigma"
_MATHS = {
    **{
        unicodedata.lookup(
            f"GREEK {'CAPITAL' if name[0].isupper() else 'SMALL'} LETTER {name.replace('mb', 'm')}"
        ): "\\" + name
        for name in _GREEK.split()
    },
    **dict(zip("⁰¹²³⁴⁵⁶⁷⁸⁹", (f"^{n}" for n in range(10)), strict=True)),
    **{"λ": r"\lambda", "≤": r"\le", "≥": r"\ge", "∞": r"\infty", "×": r"\times", "·": r"\cdot"},
    **{"‖": r"\|", "∇": r"\nabla", "√": r"\surd", "→": r"\to", "±": r"\pm", "≈": r"\approx"},
    **{"−": "-", "ⁿ": "^n", "⁺": "^+", "⁻": "^-", "<": "<", ">": ">", "|": "|", "≠": r"\ne"},
}
_ESCAPES = str.maketrans(
    {
        **{sign: "\\" + sign for sign in "#$%&_{}"},
        **{sign: f"\\ensuremath{{{{}}{code}}}" for sign, code in _MATHS.items()},
        **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
        # After \\ or a rule, these would be read as arguments.
        **{"[": "{[}", "]": "{]}", "*": "{*}", "–": "--", "\n": " ", "\r": " ", "\t": " "},
    }
)


def render(table: d.Table) -> str:
    header, *rows = (" & ".join(map(_cell, row)) + r" \\" for row in (table.header, *table.rows))
    lines = [
        r"% Needs \usepackage{booktabs}.",
        rf"{{\small\begin{{tabular}}{{{_columns(table)}}}",
        r"\toprule",
        header,
        r"\midrule",
        *rows,
        r"\bottomrule",
        r"\end{tabular}}",
    ]
    return "\n".join(lines) + "\n"


def _columns(table: d.Table) -> str:
    """Long columns share what the short ones leave of the line."""
    columns = zip(table.header, *table.rows, strict=True)
    widths = [max(len("".join(d.pieces(cell))) for cell in column) for column in columns]
    long = sum(width for width in widths if width > _WRAPS_AT)
    left = max(0.3, 1 - sum(width + 3 for width in widths if width <= _WRAPS_AT) / _LINE) * 0.9
    return "".join(
        "l" if width <= _WRAPS_AT else f"p{{{left * width / long:.2f}\\linewidth}}"
        for width in widths
    )


def _cell(text: d.Text) -> str:
    return "".join(map(_piece, d.pieces(text)))


def _piece(piece: str) -> str:
    if isinstance(piece, d.Formula):
        return f"${piece.latex}$" if piece.latex else ""
    escaped = piece.translate(_ESCAPES)
    if isinstance(piece, d.Strong | d.Code):
        return rf"\text{'bf' if isinstance(piece, d.Strong) else 'tt'}{{{escaped}}}"
    return escaped
