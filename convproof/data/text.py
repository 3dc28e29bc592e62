"""Text files: cells parted by commas, semicolons, tabs, bars or spaces."""

import csv
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from convproof.data.cells import NUMERIC, PAIR, Kind, kind_of
from convproof.data.grid import COMMENT, Grid, Row
from convproof.data.spec import DataOptions
from convproof.data.table import Table, check_size
from convproof.model import limits
from convproof.model.errors import InputError

if TYPE_CHECKING:
    from _csv import Reader

_SEPARATORS = "\t;|, "  # in order of preference
_WORDS = {"tab": "\t", "space": " "}
_SAMPLE_LINES, _SAMPLE_CELLS, _SAMPLE_CHARACTERS = 120, 40, 2_000
_BYTES_PER_CELL = 60  # NumPy's savetxt writes 55 for a complex number


def read_text(path: Path, options: DataOptions) -> Table:
    most = limits.CELLS * _BYTES_PER_CELL
    limits.refuse_above(most, path.stat().st_size, f"bytes in {path}", "Use a sample of its rows.")
    try:
        with path.open(encoding=options.encoding) as file:
            content = (
                line
                for line in islice(file, options.skip_rows, None)
                if line.strip() and not COMMENT.match(line)
            )
            sample = [line[:_SAMPLE_CHARACTERS] for line in islice(content, _SAMPLE_LINES)]
            if any("\0" in line for line in sample):
                raise UnicodeError
            given = options.separator
            separator = _WORDS.get(given, given) if given else _separator(sample)
            file.seek(0)
            _check_size(file, str(path), separator, options.skip_rows)
            file.seek(0)
            rows = _split(islice(file, options.skip_rows, None), separator)
            grid = Grid(str(path), "line", separator, options.header)
            return grid.read(_numbered(rows, str(path), options.skip_rows))
    except UnicodeError:
        raise InputError(
            f"{path} is not {options.encoding.removesuffix('-sig').upper()} text. Save it as "
            'UTF-8, or set encoding, such as "cp1252" or "utf-16".'
        ) from None


def _check_size(lines: Iterable[str], source: str, separator: str, skipped: int) -> None:
    """Count the rows in a pass that keeps nothing."""
    rows, last = -1, ""  # one line may be the header
    for line in islice(lines, skipped, None):
        if line[0] not in "\n#%":
            rows, last = rows + 1, line
            if rows > limits.ROWS:
                limits.refuse_above(limits.ROWS, rows, f"or more rows in {source}", "Use fewer.")
    width = len(last.split(None if separator == " " else separator))
    check_size(source, rows, width)


def _split(lines: Iterable[str], separator: str, strict: bool = True) -> "Reader":
    if separator == " ":  # Julia and MATLAB put spaces inside a number: 1.0 + 2.0im
        lines = (" ".join(line.split()).replace(" + ", "+").replace(" - ", "-") for line in lines)
    if separator in ", ":
        lines = (_close_pairs(line) if "(" in line and "j)" not in line else line for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=separator != "\t", strict=strict)


def _close_pairs(line: str) -> str:
    """Keep (1, 2) in one cell."""
    return PAIR.sub(lambda match: f"({match[1].strip()};{match[2].strip()})", line)


def _numbered(reader: "Reader", source: str, skipped: int) -> Iterator[Row]:
    done = skipped
    try:
        for cells in reader:
            yield done + 1, cells
            done = skipped + reader.line_num
    except csv.Error as problem:
        raise InputError(
            f"{source}, line {done + 1} cannot be split into cells ({problem}). Check its "
            "quotation marks, or set separator."
        ) from None


def _separator(sample: list[str]) -> str:
    """The separator that leaves the most cells as numbers, below any title and header."""
    lines = sample[len(sample) // 2 :][-12:]

    def merit(separator: str) -> tuple[float, bool]:
        rows = [next(_split([line], separator, strict=False), []) for line in lines]
        kinds = [[kind_of(cell) for cell in row[:_SAMPLE_CELLS] if cell.strip()] for row in rows]
        share = sum(
            sum(kind in NUMERIC or kind is Kind.UNIT for kind in row) / len(row)
            for row in kinds
            if row
        )
        # 1,5 is two cells and not one number. But two words are one label.
        return share, separator != " " and any(len(row) > 1 for row in rows)

    return max(_SEPARATORS, key=merit)
