"""Files reach an output folder whole or not at all, and from one command at a time."""

import os
import shutil
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock

from convproof.base.errors import InputError

Content = str | bytes | Callable[[BinaryIO], object]  # a function streams a large file
_PREFIX = ".convproof-staging-"


@contextmanager
def staging(folder: Path) -> Iterator[Callable[[Content], Path]]:
    """Lock `folder`. The function puts content on its disk, in a file that is yet to be renamed."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".convproof.lock"):
            for abandoned in folder.glob(f"{_PREFIX}*"):  # by a command that was killed
                shutil.rmtree(abandoned, ignore_errors=True)
            with tempfile.TemporaryDirectory(prefix=_PREFIX, dir=folder) as place:
                yield lambda content: _stage(Path(place, uuid.uuid4().hex), content)
    except OSError as problem:
        raise InputError(
            f"{folder} cannot be written: {problem.strerror}. Make room, or choose another --out."
        ) from None


def deferred(make: Callable[[], str | bytes]) -> Content:
    """Content that is made when its turn comes."""
    return lambda file: file.write(_encoded(make()))


def _encoded(content: str | bytes) -> bytes:
    """A file's name need not be valid Unicode, and reports quote it."""
    return content.encode(errors="replace") if isinstance(content, str) else content


def _stage(path: Path, content: Content) -> Path:
    with path.open("wb") as file:
        if callable(content):
            content(file)
        else:
            file.write(_encoded(content))
        # Or else a power cut after the rename could leave neither the old content nor the new.
        file.flush()
        os.fsync(file.fileno())
    return path
