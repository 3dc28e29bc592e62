"""A document as data. Its text is plain, and each format escapes it in one place."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Strong(str):
    """Text in bold."""


class Code(str):
    """A name, a path or a command."""


class Formula(Code):
    """A formula as text, which LaTeX typesets. `latex` is trusted: let SymPy print it."""

    latex: str

    def __new__(cls, text: str, latex: str) -> "Formula":
        formula = super().__new__(cls, text)
        formula.latex = latex
        return formula


Text = str | Sequence[str]  # one piece, or several that are joined as they are


def pieces(text: Text) -> Sequence[str]:
    return [text] if isinstance(text, str) else text


@dataclass(frozen=True)
class Heading:
    """On a web page, a `folded` section is shut until the reader opens it."""

    text: str
    level: int = 2
    folded: bool = False


@dataclass(frozen=True)
class Paragraph:
    text: Text


@dataclass(frozen=True)
class Bullets:
    items: Sequence[Text]


class Terms(Bullets):
    """Explanations of words that have just been used, in small print."""


@dataclass(frozen=True)
class Table:
    """A table with a `name` is also written as LaTeX, to tables/NAME.tex."""

    header: Sequence[str]
    rows: Sequence[Sequence[Text]]
    name: str = ""


class Images(NamedTuple):
    png: bytes
    pdf: bytes
    drawing: Any = None  # Matplotlib's figure, if this process drew it


@dataclass(frozen=True)
class Figure:
    """Written to figures/NAME.png and figures/NAME.pdf. `images` may have to wait for them."""

    name: str
    caption: str
    images: Callable[[], Images] = field(repr=False)


@dataclass(frozen=True)
class Listing:
    text: str
    language: str = ""


Block = Heading | Paragraph | Bullets | Table | Figure | Listing


@dataclass(frozen=True)
class Document:
    title: str
    blocks: Sequence[Block]
