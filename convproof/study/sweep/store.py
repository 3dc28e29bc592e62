"""Results on disk, kept as they finish.

    store/DEVICE/runs/KEY/FIRST-LAST-HASH.parquet   runs, edges or proofs of seeds FIRST to LAST
    store/DEVICE/tables/KEY/HASH.parquet            any other table that took training to make

KEY is a hash of everything that produced the results, the engine's revision included, and HASH is
that of the file's own bytes. A file is written by rename and never changed. So a crash leaves no
half-written file under such a name, and damage shows when it is read. That covers a power cut too,
so nothing waits for fsync.
"""

import hashlib
import json
import re
import shutil
import tempfile
import time
import uuid
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock, Timeout
from pydantic import TypeAdapter

from convproof.base.errors import InputError
from convproof.base.progress import SILENT, Progress
from convproof.engine import REVISION

FORMAT = 1
STORE = "store"  # its name inside an output folder
INDEX = "study.json"  # states the format; `snapshot` writes it
Record = TypeVar("Record")
_NAME = re.compile(r"(?:(\d+)-(\d+)-)?([0-9a-f]{32})\.parquet")
_ABANDONED = 3600  # seconds after which nobody is still writing a partial file


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def key_of(*parts: Any) -> str:
    """A hash of plain values and arrays."""

    def plain(array: Any) -> Any:
        array = np.ascontiguousarray(array)
        return [array.dtype.str, array.shape, hashlib.sha256(array.view(np.uint8)).hexdigest()]

    return digest(json.dumps([FORMAT, *parts], default=plain, sort_keys=True).encode())


def open_store(
    out: str | PathLike[str] | None, device: str = "cpu", progress: Progress = SILENT
) -> "Store":
    """The store of the folder `out`. Without one, a store that is deleted with its last use."""
    if out is not None:
        return Store(Path(out, STORE), device, progress=progress)
    folder = Path(tempfile.mkdtemp(prefix="convproof-"))
    store = Store(folder, device, progress=progress)
    weakref.finalize(store, shutil.rmtree, store.folder, ignore_errors=True)
    return store


class Store:
    """The results that `device` made with one revision of the engine.

    With `read_only`, whatever is missing is an error.
    """

    def __init__(
        self,
        folder: Path,
        device: str = "cpu",
        read_only: bool = False,
        progress: Progress = SILENT,
        revision: int | None = None,
    ) -> None:
        self.folder, self.device, self.read_only = folder, device, read_only
        self.progress, self.revision = progress, revision or REVISION

    def for_proofs(self) -> "Store":
        """A certificate is of the exact iteration, so only revision 2 has keys of its own."""
        revision = 2 if self.revision == 2 else 1
        return Store(self.folder, self.device, self.read_only, self.progress, revision)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Wait for any other command here, so that its runs are reused and not made twice.

        The operating system drops the lock when its holder dies.
        """
        self.refuse_later_format()
        lock = FileLock(place := self.folder / "lock")
        with ExitStack() as held:
            with self._writing():
                self.folder.mkdir(parents=True, exist_ok=True)
                if place.exists() and place.stat().st_size:  # filelock 3 would empty it
                    raise InputError(
                        f"{place} was not written by convproof. Move it, or choose another --out."
                    )
                try:
                    held.enter_context(lock.acquire(blocking=False))
                except Timeout:
                    self.progress.say(f"Waiting for another command that uses {self.folder}")
                    held.enter_context(lock.acquire())
                    self.refuse_later_format()
            for path in self.folder.glob(".partial-" + "[0-9a-f]" * 32):
                with suppress(OSError):
                    if path.stat().st_mtime < time.time() - _ABANDONED:
                        path.unlink()
            yield

    @property
    def is_new(self) -> bool:
        """Whether no command has used it, or is using it."""
        return not any(self.folder.glob("*"))

    def refuse_later_format(self) -> None:
        """A later release's store is neither read nor written over."""
        try:
            later = json.loads((self.folder / INDEX).read_bytes())["format"] > FORMAT
        except (OSError, ValueError, KeyError, TypeError, RecursionError):
            return
        if later:
            raise InputError(f"{self.folder} is from a later release. Upgrade convproof.")

    def runs(
        self, key: str, first: int, last: int, columns: list[str] | None = None
    ) -> Iterator[pd.DataFrame]:
        """The stored chunks that may hold seeds from `first` to `last`. Runs can come twice."""
        for path, name in self._files("runs", key):
            wanted = name[1] and int(name[1]) <= last and int(name[2]) >= first
            if wanted and (table := self._read(path, name[3], columns)) is not None:
                yield table

    def add_runs(self, key: str, table: pd.DataFrame) -> None:
        self._add("runs", key, f"{table['seed'].min()}-{table['seed'].max()}-", table)

    def find(self, key: str) -> pd.DataFrame | None:
        """The table stored under `key`, if any."""
        for path, name in self._files("tables", key):
            if (table := self._read(path, name[3])) is not None:
                return table
        return None

    def table(self, key: str, compute: Callable[[], pd.DataFrame]) -> pd.DataFrame:
        """The table stored under `key`. If there is none, it is computed and stored."""
        if (table := self.find(key)) is not None:
            return table
        self.allow_computing()
        table = compute()
        self._add("tables", key, "", table)
        return table

    def record(self, key: str, kind: type[Record], compute: Callable[[], Record]) -> Record:
        """Like `table`, for a dataclass of plain values."""

        def as_table() -> pd.DataFrame:
            return pd.DataFrame({"json": [json.dumps(asdict(compute()))]})  # type: ignore[call-overload]

        text = self.table(key, as_table)["json"].iloc[0]
        return TypeAdapter(kind).validate_python(json.loads(text))

    def allow_computing(self) -> None:
        if self.read_only:
            raise InputError(
                f"{self.folder} lacks some of the study's results, or they are damaged. "
                "Give the run command again: it computes only those."
            )

    def write(self, path: Path, content: bytes) -> None:
        """Put a whole file at `path`, inside the store, or nothing."""
        with suppress(OSError):
            # Writing it again would expose a sound file to a power cut.
            if path.stat().st_size == len(content) and path.read_bytes() == content:
                return
        partial = self.folder / f".partial-{uuid.uuid4().hex}"
        with self._writing():
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                partial.write_bytes(content)
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as problem:
            raise InputError(
                f"{self.folder} cannot be written: {problem.strerror}. The runs stored so far are "
                "kept: make room or move the folder, and give the command again."
            ) from None

    def _place(self, kind: str, key: str) -> Path:
        key = key if self.revision == 1 else key_of(key, self.revision)
        return self.folder / self.device / kind / key

    def _files(self, kind: str, key: str) -> Iterator[tuple[Path, re.Match[str]]]:
        for path in sorted(self._place(kind, key).glob("*.parquet")):
            if name := _NAME.fullmatch(path.name):
                yield path, name

    def _read(
        self, path: Path, expected: str, columns: list[str] | None = None
    ) -> pd.DataFrame | None:
        """None if the file is damaged. One that cannot be read just now may be sound, and stays."""
        try:
            content = path.read_bytes()
        except OSError as problem:
            self.progress.say(f"{path} cannot be read, and is left out: {problem.strerror}")
            return None
        if digest(content) != expected:
            self.progress.say(f"{path} is damaged, and is left out")
            if not self.read_only:
                with suppress(OSError):
                    path.unlink()
            return None
        file = pq.ParquetFile(pa.BufferReader(content))
        table: pd.DataFrame = file.read(columns, use_threads=False).to_pandas(use_threads=False)
        return table

    def _add(self, kind: str, key: str, prefix: str, table: pd.DataFrame) -> None:
        sink = pa.BufferOutputStream()
        columns = pa.Table.from_pandas(table, preserve_index=False, nthreads=1)
        # A dictionary keeps a column's categories, used or not. For numbers it only costs time.
        categorical = list(table.select_dtypes("category"))
        pq.write_table(columns, sink, use_dictionary=categorical, write_statistics=False)
        content = sink.getvalue().to_pybytes()
        name = f"{prefix}{digest(content)}.parquet"
        self.write(self._place(kind, key) / name, content)
