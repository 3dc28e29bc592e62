"""Results on disk, kept as they finish.

    store/runs/KEY/FIRST-LAST-HASH.parquet   runs whose seeds lie from FIRST to LAST
    store/tables/KEY/HASH.parquet            any other table that took training to make

KEY is a hash of everything that produced the results, and HASH is that of the file's own bytes. A
file is written by rename and never changed. So a crash leaves no half-written file under such a
name, damage shows when it is read, and two commands can share a store.
"""

import hashlib
import json
import re
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import TypeAdapter

from convproof.model.errors import InputError

FORMAT = 1
Record = TypeVar("Record")
_NAME = re.compile(r"(?:(\d+)-(\d+)-)?([0-9a-f]{32})\.parquet")


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def key_of(*parts: Any) -> str:
    """A hash of plain values and arrays."""

    def plain(array: Any) -> Any:
        array = np.ascontiguousarray(array)
        return [array.dtype.str, array.shape, hashlib.sha256(array.view(np.uint8)).hexdigest()]

    return digest(json.dumps([FORMAT, *parts], default=plain, sort_keys=True).encode())


def write_atomically(path: Path, content: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=path.parent) as staging:
            staged = Path(staging, path.name)
            staged.write_bytes(content)
            staged.replace(path)
    except OSError as problem:
        raise InputError(
            f"{path.parent} cannot be written: {problem.strerror}. Finished runs are kept: "
            "make room, and give the same command again."
        ) from None


class Store:
    """With `read_only`, whatever is missing is an error and is not computed."""

    def __init__(self, folder: Path, read_only: bool = False) -> None:
        self.folder, self.read_only = folder, read_only

    def runs(self, key: str, first: int, last: int) -> Iterator[pd.DataFrame]:
        """The stored runs whose seeds lie from `first` to `last`. Some may come twice."""
        for path, name in self._files("runs", key):
            if name[1] and int(name[1]) <= last and int(name[2]) >= first:
                table = self._read(path, name[3])
                if table is not None:
                    yield table[table["seed"].between(first, last)]

    def add_runs(self, key: str, table: pd.DataFrame) -> None:
        self._write(
            self.folder / "runs" / key, f"{table['seed'].min()}-{table['seed'].max()}-", table
        )

    def table(self, key: str, compute: Callable[[], pd.DataFrame]) -> pd.DataFrame:
        """The table stored under `key`. If there is none, it is computed and stored."""
        for path, name in self._files("tables", key):
            if (table := self._read(path, name[3])) is not None:
                return table
        self.allow_computing()
        table = compute()
        self._write(self.folder / "tables" / key, "", table)
        return table

    def record(self, key: str, kind: type[Record], compute: Callable[[], Record]) -> Record:
        """Like `table`, for a dataclass of plain values."""
        table = self.table(key, lambda: pd.DataFrame({"json": [json.dumps(asdict(compute()))]}))  # type: ignore[call-overload]
        return TypeAdapter(kind).validate_python(json.loads(table["json"].iloc[0]))

    def allow_computing(self) -> None:
        if self.read_only:
            raise InputError(
                f"{self.folder} lacks some of the study's results, or they are damaged. "
                "Give the run command again: it computes only those."
            )

    def _files(self, kind: str, key: str) -> Iterator[tuple[Path, re.Match[str]]]:
        for path in sorted((self.folder / kind / key).glob("*.parquet")):
            if name := _NAME.fullmatch(path.name):
                yield path, name

    def _read(self, path: Path, expected: str) -> pd.DataFrame | None:
        """None if the file is damaged."""
        try:
            content = path.read_bytes()
        except OSError:
            return None
        if digest(content) != expected:
            return None
        table: pd.DataFrame = pq.ParquetFile(pa.BufferReader(content)).read().to_pandas()
        return table

    def _write(self, folder: Path, prefix: str, table: pd.DataFrame) -> None:
        sink = pa.BufferOutputStream()
        columns = pa.Table.from_pandas(table, preserve_index=False)
        pq.write_table(columns, sink, use_dictionary=False, write_statistics=False)
        content = sink.getvalue().to_pybytes()
        write_atomically(folder / f"{prefix}{digest(content)}.parquet", content)
