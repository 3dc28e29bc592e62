"""A table as any reader returns it, and the conversion of its columns.

Cells stay text until their column is chosen, so a column that is not used may hold anything.
"""

import re
import reprlib
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import count

import numpy as np

from convproof.data import cells
from convproof.data.cells import Kind
from convproof.data.samples import Labels
from convproof.model import limits
from convproof.model.checks import Floats, Numbers
from convproof.model.errors import InputError

MAX_COLUMNS = 100_000
BLOCK = 16_384  # cells that are converted at a time
_GLANCE = 50  # cells that decide what a column looks like
_MANY_CLASSES = 20
_STARTS_AS_NUMBER = re.compile(r"[-+−(\[$€£<>~' ]*[.,]?\d|[=#]")


def check_size(source: str, rows: int, columns: int) -> None:
    limits.refuse_above(limits.ROWS, rows, f"rows in {source}", "Use a sample of them.")
    limits.refuse_above(MAX_COLUMNS, columns, f"columns in {source}", "Give a row per sample.")
    limits.refuse_above(limits.CELLS, rows * columns, f"cells in {source}", "Use fewer.")


def block_of(texts: Sequence[str]) -> str:
    """Cells as one string with a line each, which takes far less memory than a list."""
    block = "\n".join(texts)
    if block.count("\n") >= len(texts):
        return "\n".join(text.replace("\n", " ") for text in texts)
    return block


@dataclass(frozen=True, eq=False)
class Column:
    """`content` is an array of numbers, or blocks of text. `position` counts from 1."""

    position: int
    name: str
    content: Numbers | list[str]
    variable: str = ""  # the array that it came from, in a file of several

    @staticmethod
    def of(position: int, name: str, values: Numbers, variable: str = "") -> "Column":
        """The column for a one-dimensional array of any type."""
        if values.dtype.kind in "biufc":
            return Column(position, name, values, variable)
        texts = [
            value.decode(errors="replace") if isinstance(value, bytes) else str(value)
            for value in values.tolist()
        ]
        blocks = [block_of(texts[i : i + BLOCK]) for i in range(0, len(texts), BLOCK)]
        return Column(position, name, blocks, variable)

    @property
    def title(self) -> str:
        return self.name or f"column {self.position}"

    @cached_property
    def kinds(self) -> frozenset[Kind]:
        """What the first cells look like."""
        if not isinstance(self.content, list):
            return frozenset([Kind.COMPLEX if np.iscomplexobj(self.content) else Kind.NUMBER])
        return frozenset(map(cells.kind_of, self.content[0].split("\n", _GLANCE)[:_GLANCE]))

    @property
    def is_text(self) -> bool:
        return Kind.TEXT in self.kinds and not self.kinds & cells.NUMERIC

    @property
    def is_real(self) -> bool:
        return not self.is_text and not self.kinds & {Kind.COMPLEX, Kind.UNIT}

    def texts(self) -> Iterable[str]:
        if isinstance(self.content, list):
            return (cell.strip() for block in self.content for cell in block.split("\n"))
        return (str(value).removesuffix(".0") for value in self.content.tolist())


@dataclass(frozen=True, eq=False)
class Table:
    """Columns, and where each row stands in `source`: on `lines[row]`, counted in `unit`s."""

    source: str
    columns: list[Column]
    lines: Sequence[int]
    unit: str = "row"
    separator: str | None = None
    headerless: bool = False  # text in which no header was found, and the user did not say
    notes: list[str] = field(default_factory=list)

    def complain(self, column: Column, row: int, text: str, problem: str) -> InputError:
        name = f" ({column.name})" if column.name else ""
        if row == 0 and self.headerless and cells.kind_of(text) is Kind.TEXT:
            problem += " If this is the header, set header = true; if a title, set skip_rows."
        shown = reprlib.repr(text.strip()) if text.strip() else "the cell"
        place = f"{self.source}, {self.unit} {self.lines[row]}, column {column.position}{name}"
        return InputError(f"{place}: {shown} {problem}")

    def numbers(self, column: Column, decimal: str, remedy: str) -> Numbers:
        """The column's values. `remedy` is offered if the whole column is text."""
        if not isinstance(column.content, list):
            kind = np.complex128 if np.iscomplexobj(column.content) else np.float64
            with np.errstate(over="ignore"):
                values = np.array(column.content, kind)
            if not (finite := np.isfinite(values)).all():
                row = int(finite.argmin())
                raise self._bad_cell(column, row, str(values[row]), decimal, remedy)
            return values
        parts: list[Numbers] = []
        for block in column.content:
            if (part := cells.parse(block, decimal)) is None:
                rows = zip(count(sum(map(len, parts))), block.split("\n"))
                row, text = next(r for r in rows if cells.parse(r[1], decimal) is None)
                raise self._bad_cell(column, row, text, decimal, remedy)
            parts.append(part)
        return np.concatenate(parts)

    def _bad_cell(
        self, column: Column, row: int, text: str, decimal: str, remedy: str
    ) -> InputError:
        kind = cells.kind_of(text)
        if not text.strip():
            problem = "is empty. Fill it in, or remove the row."
        elif kind is Kind.MISSING:
            problem = "is not a finite number. Give one, or remove the row."
        elif kind in cells.NUMERIC:
            problem = f"is not a number with {decimal!r} as its decimal mark. Use one mark only."
        elif column.is_text:
            problem = f"is not a number. {remedy}"
        else:
            problem = "is not a number. Correct it, or start the row with # if it is not a sample."
        return self.complain(column, row, text, problem)

    def decimal_mark(self, columns: list[Column]) -> str:
        """The decimal mark that `columns` use, unless it could as well part thousands."""
        written = [c for c in columns if isinstance(c.content, list) and not c.is_text]
        comma, point = (self._find(written, mark) for mark in ",.")
        mark, found = (",", comma) if comma else (".", point)
        if found is None or (mark == "." and self.separator != ";"):
            return "."
        if comma and point:
            for decimal, other in (".,", ",."):
                if self._find(written, other, before=rf"\d\d\d\{decimal}\d"):  # as in 1,200.5
                    return decimal
            problem = f"has a comma, but {point[2].strip()!r} has a point. Use one decimal mark"
            raise self.complain(*comma, f"{problem}, or set decimal if the other parts thousands.")
        if self._find(written, mark, unless=cells.grouped(mark)) is None:
            raise self.complain(
                *found,
                f'is ambiguous. Set decimal = "{mark}" if {mark!r} is the decimal mark, or '
                f'decimal = "{".,".replace(mark, "")}" if it parts thousands.',
            )
        return mark

    @staticmethod
    def _find(
        columns: list[Column], mark: str, before: str = r"\d", unless: re.Pattern[str] | None = None
    ) -> tuple[Column, int, str] | None:
        """The first cell with `mark` just `before` a pattern, outside matches of `unless`."""
        pattern = re.compile(re.escape(mark) + before)
        for column in columns:
            row = 0
            for block in column.content:
                if mark in block:
                    text = cells.without_pairs(block) if mark == "," else block
                    text = unless.sub("", text) if unless else text
                    if match := pattern.search(text):
                        offset = text.count("\n", 0, match.start())
                        return column, row + offset, block.split("\n")[offset]
                row += block.count("\n") + 1
        return None

    def labels(self, column: Column, *, declared: bool) -> tuple[Labels, Floats]:
        """The classes in `column`, and its targets. Unless the user `declared` that these are
        labels, anything that looks like a damaged number or a slip is refused."""
        tidy = cache(lambda text: " ".join(unicodedata.normalize("NFKC", text).split()))
        texts = list(map(tidy, column.texts()))
        sizes = Counter(texts)
        limits.refuse_above(
            limits.CELLS,
            len(sizes) * len(texts),
            f"encoded labels in {self.source}",
            "Choose another column with target.",
        )
        spellings: dict[object, str] = {}
        for text in sizes:
            size = _natural(text)[0]
            twin = spellings.setdefault(
                size if size < np.inf else text.casefold().rstrip(".,;:"), text
            )
            if not text:
                problem = "is empty. Give it a label, or remove the row."
            elif twin != text and size < np.inf:
                problem = f"is the same number as {twin!r}. Write them alike."
            elif declared and text != "nan":
                continue
            elif cells.kind_of(text) is Kind.MISSING:
                problem = "marks a missing value. Give it a label, or remove the row."
            elif _STARTS_AS_NUMBER.match(text):
                problem = "is not a number. Correct it, or set labels = true if it names a class."
            elif twin != text:
                problem = (
                    f"is nearly {twin!r}. Write them alike, or set labels = true if they differ."
                )
            else:
                continue
            raise self.complain(column, texts.index(text), text, problem)
        if not declared and len(sizes) > max(_MANY_CLASSES, len(texts) / 2):
            problem = f"is one of {len(sizes):,} different texts. Choose another column with target"
            raise self.complain(column, 1, texts[1], f"{problem}, or set labels = true.")
        if self.headerless and sizes[texts[0]] == 1 and len(texts) > 5 * len(sizes):
            problem = "is a label that no other row has. If it is one, set header = false."
            raise self.complain(column, 0, texts[0], problem)
        if len(sizes) < 2:
            problem = "is the only label. Give two classes, or choose another column with target."
            raise self.complain(column, 0, texts[0], problem)
        labels = Labels(tuple(sorted(sizes, key=_natural)))
        codes = {text: code for code, text in enumerate(labels.classes)}
        return labels, labels.encode(np.array([codes[text] for text in texts]))


def _natural(text: str) -> tuple[float, str]:
    """Numbers in order of size, and then words."""
    value = cells.parse(text)
    return (np.inf if value is None or np.iscomplexobj(value) else float(value[0]), text)
