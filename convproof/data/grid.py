"""From rows of text, out of a text file or a sheet, to a table."""

import re
import reprlib
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice

from convproof.data.layout import Seen, find_layout
from convproof.data.samples import listing
from convproof.data.table import BLOCK, Column, Table, block_of, check_size
from convproof.model.errors import InputError
from convproof.model.wording import counted

Row = tuple[int, list[str]]  # a line's number, and its cells

# A spreadsheet's error value also starts with #, but it stands in a row of data.
COMMENT = re.compile(r"\s*(?:#(?!N/A|DIV/0!|[A-Z]+[!?]|###+$)|%|//)")
_HEAD_ROWS, _HEAD_CELLS = 120, 20_000  # how much of the top decides the layout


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
        seen = [Seen.of(*row) for row in top]
        header, width, first = find_layout(seen, self.header, self.separator, self._at)
        if first == len(top):
            raise InputError(f"{self.source} has a header and no data. Add a row per sample.")
        self._note_titles([row for row in seen[:first] if row is not header])
        if header:
            names = [""] * (width - len(header.cells)) + header.cells
        else:
            names = self._commented_names(seen[first].line, width)
        blocks, lines = self._body(chain(top[first:], content), width)
        columns = [
            Column(position, name, texts)
            for position, (name, texts) in enumerate(
                zip(names or [""] * width, blocks, strict=True), 1
            )
            if name or not all(block.isspace() or not block for block in texts)
        ]
        if not columns:
            raise InputError(f"{self.source} has only empty cells. Give a row per sample.")
        skipped = {
            "empty row": self._empty_count,
            "empty column": width - len(columns),
            "comment": self._comment_count,
        }
        if parts := [counted(number, noun) for noun, number in skipped.items() if number]:
            self.notes.append(f"Skipped {' and '.join(parts)}.")
        headerless = not names and self.header is None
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

    def _note_titles(self, titles: list[Seen]) -> None:
        if titles:
            text = reprlib.repr(" ".join(titles[0].cells).strip())
            place = f"{self.unit}{'s' * (len(titles) > 1)} {listing([str(r.line) for r in titles])}"
            self.notes.append(f"Skipped {place} as a title ({text}).")

    def _commented_names(self, line: int, width: int) -> list[str]:
        """Names in a comment above the data, where NumPy's savetxt puts them."""
        for _, cells in reversed([row for row in self._comments if row[0] < line]):
            bare = [cells[0].lstrip("#%/ "), *cells[1:]]
            for texts in (bare, " ".join(bare).split()):
                row = Seen.of(line, texts)
                prose = row.has_number or any(":" in text or "=" in text for text in texts)
                if len(row.cells) == width and not prose and self.header is None:
                    self._comment_count -= 1
                    return row.cells
        return []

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
