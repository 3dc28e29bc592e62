"""Excel workbooks."""

import math
import warnings
from collections.abc import Iterator
from contextlib import closing
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl

from convproof.data import cells
from convproof.data.grid import Grid, Row
from convproof.data.samples import listing
from convproof.data.spec import DataOptions
from convproof.data.table import Table
from convproof.model.errors import InputError, suggest

_GLANCE = 200  # rows that show whether a sheet holds data


def read_workbook(path: Path, options: DataOptions) -> Table:
    # openpyxl warns of styles and extensions that it drops; values are not among them.
    with (
        warnings.catch_warnings(action="ignore"),
        closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book,
    ):
        sheet = _choose(path, {sheet.title: sheet for sheet in book.worksheets}, options)
        grid = Grid(f"{path}, sheet {sheet.title!r}", "row", None, options.header)
        return grid.read(islice(_rows(sheet), options.skip_rows, None))


def _choose(path: Path, sheets: dict[str, Any], options: DataOptions) -> Any:
    names = list(sheets)
    if options.sheet is None:
        filled = [name for name in names if _has_numbers(sheets[name])] if names[1:] else []
        if len(filled) > 1:
            shown = listing([repr(name) for name in filled])
            raise InputError(f"{path} has numbers on the sheets {shown}. Choose one with sheet.")
        return sheets[(filled or names)[0]]
    choices = {str(position): name for position, name in enumerate(names, 1)}
    if isinstance(options.sheet, str):
        choices |= {name.casefold(): name for name in names}
    wanted = str(options.sheet)
    if wanted.casefold() not in choices:
        raise InputError(f"{path} has no sheet {options.sheet!r}. {suggest(wanted, names)}")
    return sheets[choices[wanted.casefold()]]


def _has_numbers(sheet: Any) -> bool:
    texts = (text for _, row in islice(_rows(sheet), _GLANCE) for text in row)
    return any(cells.kind_of(text) in cells.NUMERIC for text in texts)


def _rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs state a smaller size, which would cut the table
    for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
        yield line, [_text(value) for value in values]


def _text(value: object) -> str:
    """A cell as text. A stored number is written exactly and with no decimal mark (1.5 as 15e-1),
    since the cells that are text, such as complex ones, have the mark of their user's locale."""
    if isinstance(value, float) and math.isfinite(value):
        sign, digits, exponent = Decimal(repr(value)).as_tuple()
        return f"{'-' * sign}{''.join(map(str, digits))}e{exponent}"
    return "" if value is None else str(value)
