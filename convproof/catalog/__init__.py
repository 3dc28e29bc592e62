"""The shipped methods and theorems, as files that users can read and copy, and users' own files."""

import os
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from convproof.base.errors import InputError, suggest
from convproof.base.schema import parse_toml, read_text

FOLDER = Path(__file__).parent


@cache
def shipped(kind: str) -> dict[str, Path]:
    """The files of one kind, such as "methods", by name."""
    return {path.stem: path for path in sorted((FOLDER / kind).glob("*.toml"))}


def is_path(name: str) -> bool:
    return Path(name).suffix == ".toml" or len(Path(name).parts) > 1


@dataclass(frozen=True)
class Files:
    """The user's files that a document names, relative to `folder`.

    `texts` gathers each that was read, by its path from there. One that is in it already is taken
    from it, so a stored study needs none of its files.
    """

    folder: Path = Path()
    texts: dict[str, str] = field(default_factory=dict)
    within: Path = Path()  # the folder, below `folder`, of the file that is being read

    def beside(self, name: str) -> "Files":
        """These files, as the file `name` refers to them."""
        return Files(self.folder, self.texts, (self.within / name).parent)

    def table(self, kind: str, name: str) -> tuple[dict[str, Any], str]:
        """The keys of the user's file or the shipped one, and what to call it in messages."""
        key = name if self.within == Path() else os.fspath(self.within / name)
        path = self.folder / key
        own = is_path(name) or (name not in shipped(kind) and path.is_file())
        if own or key in self.texts:
            if key not in self.texts:
                self.texts[key] = read_text(path)
            return parse_toml(self.texts[key], str(path)), str(path)
        if name not in shipped(kind):
            raise InputError(
                f"{name!r} is neither a file nor one of the shipped {kind}. "
                + suggest(name, shipped(kind))
            )
        return shipped_table(kind, name), name


@cache
def shipped_table(kind: str, name: str) -> dict[str, Any]:
    return parse_toml(read_text(shipped(kind)[name]), name)
