"""Rows of text, from a text file or a sheet: find the titles, the header and the data."""

import re
import reprlib
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from statistics import mode
from typing import NamedTuple

from convproof.data.cells import NUMERIC, Kind, kind_of
from convproof.data.samples import counted, listing
from convproof.data.table import BLOCK, Column, Table, block_of, check_size
from convproof.model.errors import InputError

Row = tuple[int, list[str]]  # a line's number, and its cells

# A spreadsheet's error value also starts with #, but it stands in a row of data.
COMMENT = re.compile(r"\s*(?:#(?!N/A|DIV/0!|[A-Z]+[!?]|###+$)|%|//)")
_HEAD_ROWS, _HEAD_CELLS = 120, 20_000  # how much of the top decides the layout


class _Seen(NamedTuple):
    """A row near the top, without the empty cells at its end."""

    line: int
    cells: list[str]
    kinds: list[Kind]

    @property
    def has_number(self) -> bool:
        return not NUMERIC.isdisjoint(self.kinds)

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


def _seen(line: int, cells: list[str]) -> _Seen:
    texts = [" ".join(cell.split()) for cell in cells]
    while texts and not texts[-1]:
        texts.pop()
    return _Seen(line, texts, [kind_of(text) for text in texts])


@dataclass
class Grid:
    """Reads one table. `separator` is None for a sheet, whose rows may end early."""

    source: str
    unit: str
    separator: str | None
    header: bool | None
    notes: list[str] = field(default_factory=list)
    _comments: list[Row] = field(default_factory=list)  # the first few
    _comment_count: int = 0
    _empty_count: int = 0

    def read(self, rows: Iterable[Row]) -> Table:
        content = self._content(rows)
        top = list(islice(content, 3))
        if not top:
            raise InputError(f"{self.source} has no data. Give a table with a row per sample.")
        width = max(len(cells) for _, cells in top)
        check_size(self.source, 1, width)
        top += islice(content, min(_HEAD_ROWS, _HEAD_CELLS // width))
        names, width, first = self._layout([_seen(*row) for row in top])
        if first == len(top):
            raise InputError(f"{self.source} has a header and no data. Add a row per sample.")
        blocks, lines = self._body(chain(top[first:], content), width)
        columns = [
            Column(position, name, texts)
            for position, (name, texts) in enumerate(
                zip(names or [""] * width, blocks, strict=True), 1
            )
            if name or not all(block.isspace() or not block for block in texts)
        ]
        skipped = {"empty row": self._empty_count, "comment": self._comment_count}
        if parts := [counted(number, noun) for noun, number in skipped.items() if number]:
            self.notes.append(f"Skipped {' and '.join(parts)}.")
        headerless = names is None and self.header is None
        return Table(self.source, columns, lines, self.unit, self.separator, headerless, self.notes)

    def _content(self, rows: Iterable[Row]) -> Iterator[Row]:
        """The rows that are neither empty nor comments."""
        gap, started = 0, False
        for row in rows:
            cells = row[1]
            lead = cells[0][:1] if cells else ""
            if lead in "#%/ \t\xa0":  # true for "" too; most rows stop at this cheap test
                # A lone pair of quotes is how a missing value is written in a single column.
                if not "".join(cells).strip() and not (cells == [""] and self.separator == "\t"):
                    gap += started
                    continue
                if COMMENT.match(cells[0]) and not any("\n" in cell for cell in cells):
                    self._comment_count += 1
                    if self._comment_count <= _HEAD_ROWS:
                        self._comments.append(row)
                    continue
            if gap:
                self._empty_count, gap = self._empty_count + gap, 0
            started = True
            yield row

    def _layout(self, top: list[_Seen]) -> tuple[list[str] | None, int, int]:
        """The column names if there are any, the width, and the index of the first row of data."""
        numeric_rows = [row for row in top if row.has_number]
        if not numeric_rows:
            return self._layout_of_words(top)
        # Titles come first, so the lower rows show what the data looks like.
        lower = numeric_rows[(len(numeric_rows) - 1) // 2 :]
        width = mode(sorted((len(row.cells) for row in lower), reverse=True))
        body = [row for row in lower if len(row.cells) == width]
        numeric = {
            j: {row.kinds[j] for row in body}
            for j in range(width)
            if sum(row.kinds[j] in NUMERIC for row in body)
            >= max(1, sum(row.kinds[j] is Kind.TEXT for row in body))
        }

        def is_clean(row: _Seen) -> bool:
            return len(row.cells) == width and all(row.kinds[j] is not Kind.TEXT for j in numeric)

        def is_names(row: _Seen) -> bool:
            """Judged by the whole row: i is a name unless it stands above complex numbers."""
            return not row.has_number and any(
                kind is Kind.TEXT or (kind is Kind.UNIT and Kind.COMPLEX not in numeric[j])
                for j, kind in enumerate(row.kinds)
                if j in numeric
            )

        start = top.index(next(filter(is_clean, numeric_rows), numeric_rows[0]))
        wide = [
            r for r in top[:start] if len(r.cells) >= width and r.filled >= min(2, body[0].filled)
        ]
        named = [row for row in wide if self.header or is_names(row)]
        # Of several, take the first below the last gap. The rest are then reported as bad cells.
        lines = {row.line for row in named}
        header = next((row for row in reversed(named) if row.line - 1 not in lines), None)
        if self.header is False:
            header = None
        elif header is None:
            above = top[start - 1] if start and is_names(top[start - 1]) else None
            header = self._unusual_header(above, top[start:], width)
        first = top.index(header) + 1 if header else 0
        while not header and top[first].filled == 1 < width and is_names(top[first]):
            first += 1
        self._skip_titles([row for row in top[:first] if row is not header], body, bool(header))
        if header:
            names = [""] * (width - len(header.cells)) + header.cells
            return names, len(names), first
        return self._commented_names(top[first].line, width), width, first

    def _layout_of_words(self, top: list[_Seen]) -> tuple[list[str] | None, int, int]:
        """Without numbers, as in a file of labels, a first row that never recurs is the header."""
        first = top[0].cells
        unique = all(row.cells != first for row in top[1:])
        if self.header or (self.header is None and unique):
            return first, len(first), 1
        return None, len(first), 0

    def _unusual_header(self, above: _Seen | None, rows: list[_Seen], width: int) -> _Seen | None:
        """A header with no cell over the row names, as R writes it, or a header of numbers."""
        leading = [row.cells[0] for row in rows if row.cells]
        row_names = leading == [str(i + 1) for i in range(len(leading))] or (
            rows[0].kinds[0] is Kind.TEXT and len(set(leading)) == len(leading)
        )
        if above and 1 < len(above.cells) == width - 1 and row_names:
            return above
        numbering = [str(j) for j in range(width)]
        if self.header or (width > 1 and rows[0].cells == ["", *numbering[:-1]]):
            return rows[0]
        below = [cell.lstrip("-").isdigit() for row in rows[1:] for cell in row.cells]
        if rows[0].cells == numbering and 4 * sum(below) < len(below) and width > 1:
            raise InputError(
                f"{self._at(rows[0].line)} is {listing(numbering)}, which may be data or the "
                "columns' numbers. Set header = false or header = true."
            )
        return None

    def _skip_titles(self, titles: list[_Seen], body: list[_Seen], has_header: bool) -> None:
        for row in titles:
            if row.filled > 1 and Kind.TEXT not in row.kinds:
                raise InputError(
                    f"{self._at(row.line)} has numbers above the header. Keep one table, or set "
                    "skip_rows."
                )
        split = self.separator == "," and all(r.cells[-1].isdigit() for r in body)
        if titles and not has_header and split and len(body[0].cells) == 2:
            raise InputError(
                f"{self._at(titles[-1].line)} has one cell and the lines below have two. If their "
                'commas are decimal, set separator = ";". If it is a title, set skip_rows.'
            )
        if titles:
            text = reprlib.repr(" ".join(titles[0].cells).strip())
            place = f"{self.unit}{'s' * (len(titles) > 1)} {listing([str(r.line) for r in titles])}"
            self.notes.append(f"Skipped {place} as a title ({text}).")

    def _commented_names(self, line: int, width: int) -> list[str] | None:
        """Names in a comment above the data, where NumPy's savetxt puts them."""
        for _, cells in reversed([row for row in self._comments if row[0] < line]):
            bare = [cells[0].lstrip("#%/ "), *cells[1:]]
            for texts in (bare, " ".join(bare).split()):
                row = _seen(line, texts)
                prose = row.has_number or any(":" in text or "=" in text for text in texts)
                if len(row.cells) == width and not prose and self.header is None:
                    self._comment_count -= 1
                    return row.cells
        return None

    def _body(self, rows: Iterator[Row], width: int) -> tuple[list[list[str]], "array[int]"]:
        blocks: list[list[str]] = [[] for _ in range(width)]
        lines = array("q")
        while chunk := list(islice(rows, max(64, BLOCK // width))):
            check_size(self.source, len(lines) + len(chunk), width)
            even = [c if len(c) == width else self._fit(n, c, width) for n, c in chunk]
            for column, texts in zip(blocks, zip(*even, strict=True), strict=True):
                column.append(block_of(texts))
            lines.extend([line for line, _ in chunk])
        return blocks, lines

    def _fit(self, line: int, cells: list[str], width: int) -> list[str]:
        if not "".join(cells[width:]).strip() and (len(cells) > width or not self.separator):
            return [*cells[:width], *[""] * (width - len(cells))]
        if len(cells) > width and self.separator == ",":
            remedy = "If some commas are decimal, put those cells in quotes. Otherwise correct it"
        else:
            remedy = "Correct it"
        shown = reprlib.repr((self.separator or ", ").join(cells))
        raise InputError(
            f"{self._at(line)}: {shown} has {counted(len(cells), 'cell')}, but the table has "
            f"{counted(width, 'column')}. {remedy}, or set separator or skip_rows."
        )

    def _at(self, line: int) -> str:
        return f"{self.source}, {self.unit} {line}"
