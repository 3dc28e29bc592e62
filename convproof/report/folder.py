"""Write results into a folder without ever replacing a file that this program did not write.

A manifest in the folder holds the hash of each file written. A file that is missing from it, or
has been edited since, is the user's.
"""

import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock

from convproof.model.errors import InputError

MANIFEST = ".convproof.json"
_STAGING = ".convproof-staging-"
Content = str | bytes | Callable[[BinaryIO], object]  # a function streams a large file
Manifest = dict[str, dict[str, list[str]]]  # job -> file -> the hashes that it may have


def check(folder: Path, names: Iterable[str]) -> None:
    """Raise unless these files can be written. Call it before any long work."""
    ours = _read_manifest(folder)
    for name in names:
        path = folder / name
        nearest = next(parent for parent in path.absolute().parents if os.path.lexists(parent))
        if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
            raise InputError(
                f"{nearest} is not a folder that can be written. Choose another --out."
            )
        if os.path.lexists(path) and not _is_ours(folder, name, ours):
            raise InputError(
                f"{path} was not written by convproof, or has been edited since. "
                "Move it, or choose another --out."
            )


def write(folder: Path, files: Mapping[str, Content], job: str) -> None:
    """Write `files`, and remove those that the same `job` left here and no longer makes."""
    check(folder, files)
    with _locked(folder), tempfile.TemporaryDirectory(prefix=_STAGING, dir=folder) as staging:
        check(folder, files)
        staged = {name: Path(staging, str(i)) for i, name in enumerate(files)}
        hashes = {name: [_stage(staged[name], content)] for name, content in files.items()}
        manifest = _read_manifest(folder)
        before = manifest.get(job, {})
        # Old and new hashes both stand while files are swapped, so a crash disowns nothing.
        both = {name: before.get(name, []) + hashes.get(name, []) for name in before | hashes}
        _write_manifest(folder, staging, manifest | {job: both})
        for name, path in staged.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            path.replace(folder / name)
        for name in before.keys() - files.keys():
            inside = (folder / name).resolve().is_relative_to(folder.resolve())
            if inside and _is_ours(folder, name, manifest):
                (folder / name).unlink()
        _write_manifest(folder, staging, manifest | {job: hashes})


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".convproof.lock"):
            for abandoned in folder.glob(f"{_STAGING}*"):  # by a command that was killed
                shutil.rmtree(abandoned, ignore_errors=True)
            yield
    except OSError as problem:
        raise InputError(
            f"{folder} cannot be written: {problem.strerror}. Make room, or choose another --out."
        ) from None


def _stage(path: Path, content: Content) -> str:
    with path.open("wb") as file:
        if callable(content):
            content(file)
        else:
            # A file's name need not be valid Unicode, and reports quote it.
            file.write(content.encode(errors="replace") if isinstance(content, str) else content)
    return _digest(path)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _is_ours(folder: Path, name: str, manifest: Manifest) -> bool:
    path = folder / name
    known = [digest for files in manifest.values() for digest in files.get(name, [])]
    return bool(known) and path.is_file() and not path.is_symlink() and _digest(path) in known


def _read_manifest(folder: Path) -> Manifest:
    """A manifest that cannot be read vouches for nothing."""
    try:
        jobs = json.loads((folder / MANIFEST).read_bytes())["jobs"]
        return {job: {n: list(h) for n, h in files.items()} for job, files in jobs.items()}
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return {}


def _write_manifest(folder: Path, staging: str, manifest: Manifest) -> None:
    path = Path(staging, MANIFEST)
    _stage(path, json.dumps({"format": 1, "jobs": manifest}, indent=1, sort_keys=True) + "\n")
    path.replace(folder / MANIFEST)
