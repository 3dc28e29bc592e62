"""Which reader takes which file."""

from collections.abc import Callable
from pathlib import Path

from convproof.data import arrays
from convproof.data.spec import DataOptions
from convproof.data.table import Table
from convproof.data.text import read_text
from convproof.model.errors import InputError, suggest


def _read_workbook(path: Path, options: DataOptions) -> Table:
    from convproof.data.sheets import read_workbook  # openpyxl is slow to import

    return read_workbook(path, options)


_BINARY: dict[str, Callable[[Path, DataOptions], Table]] = {
    ".xlsx": _read_workbook,
    ".xlsm": _read_workbook,
    ".npy": arrays.read_npy,
    ".npz": arrays.read_npz,
    ".mat": arrays.read_mat,
    ".parquet": arrays.read_parquet,
    ".pq": arrays.read_parquet,
}
_UNREAD = [
    ".xls",
    ".ods",
    ".numbers",
    ".pkl",
    ".pickle",
    ".pt",
    ".h5",
    ".hdf5",
    ".feather",
    ".json",
    ".gz",
    ".zip",
    ".rds",
]
SUFFIXES = (".csv", ".tsv", ".txt", ".dat", *_BINARY)


def read_table(path: Path, options: DataOptions) -> Table:
    """The table in a file. A file whose suffix names no other format is text."""
    suffix = path.suffix.lower()
    try:
        _check_is_file(path)
        if suffix in _UNREAD:
            raise InputError(f"{path} is a {suffix} file. Save it as one of {', '.join(SUFFIXES)}.")
        if suffix not in _BINARY:
            return read_text(path, options)
    except OSError as problem:
        raise InputError(f"{path} cannot be read: {problem.strerror}. Check the path.") from None
    try:
        return _BINARY[suffix](path, options)
    except (InputError, ImportError, MemoryError):
        raise
    except Exception as problem:  # each library has its own, unlisted, errors for a damaged file
        raise InputError(
            f"{path} cannot be read as a {suffix} file ({problem}). Save it again in that format."
        ) from problem


def _check_is_file(path: Path) -> None:
    if path.is_file():
        return
    if path.exists():
        raise InputError(f"{path} is not a regular file. Give the path of a data file.")
    near = [p.name for p in path.parent.glob("*") if p.suffix.lower() in SUFFIXES][:1000]
    remedy = suggest(path.name, near) if near else ""
    raise InputError(
        f"{path} does not exist. {remedy if remedy.endswith('?') else 'Check the path.'}"
    )
