"""What the commands share: results go to standard output, and progress to standard error."""

import math
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from convproof.base.cores import available_threads
from convproof.base.progress import Progress

REFUTED, BAD_INPUT, FAULT, INTERRUPTED = 1, 2, 70, 130  # exit codes

Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="The folder to write to.")]
Threads = Annotated[int | None, typer.Option(min=1, help="Threads to use; by default, all cores.")]
StudyFile = Annotated[Path, typer.Argument(metavar="STUDY", help="A study file (TOML).")]

_LOG_INTERVAL = 10.0  # seconds between lines where there is no terminal to draw a bar on
_SHOW_CURSOR = "\x1b[?25h\n"


def print_json(result: Mapping[str, Any]) -> None:
    """Strict JSON: a number that is not finite becomes null."""
    import json

    print(json.dumps(_finite(result), indent=2, default=str))


def _finite(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    value = value.item() if hasattr(value, "item") else value
    return None if isinstance(value, float) and not math.isfinite(value) else value


class _Log(Progress):
    """Plain lines, where there is no terminal to draw a bar on."""

    def __init__(self, label: str) -> None:
        self.label, self.said, self.logged = label, set[str](), time.monotonic()

    def say(self, message: str) -> None:
        if message not in self.said:
            self.said.add(message)
            self._print(message)

    def update(self, done: float, total: float) -> None:
        if time.monotonic() > self.logged + _LOG_INTERVAL:
            self.logged = time.monotonic()
            self._print(f"{self.label}: {done / total:.0%}")

    def _print(self, line: str) -> None:
        if sys.stderr:
            print(line, file=sys.stderr, flush=True)


class _Bar(_Log):
    def __init__(self, bar: Any, label: str) -> None:
        super().__init__(label)
        self.bar, self.task = bar, bar.add_task(label, total=None)

    def update(self, done: float, total: float) -> None:
        self.bar.update(self.task, completed=done, total=total)

    def _print(self, line: str) -> None:
        self.bar.console.print(line, markup=False, highlight=False, soft_wrap=True)


@contextmanager
def helpers(figures: int = 0, threads: int | None = None) -> Iterator[None]:
    """Processes for so many figures and one that compiles, if the command may use two cores."""
    from convproof.base.helpers import COMPILERS
    from convproof.report.formats.canvas import PAINTERS

    may = available_threads() > 1 and threads != 1
    with PAINTERS.hired(figures * may), COMPILERS.hired(int(may)):
        yield


@contextmanager
def progress_bar(label: str) -> Iterator[Progress]:
    """The frame of any long job. It also sees to it that Ctrl-C is answered."""
    from convproof.cli import interruption

    if not (sys.stderr and sys.stderr.isatty()):
        with interruption.deadline(INTERRUPTED, farewell=""):
            yield _Log(label)
        return
    from rich import console, progress

    screen = console.Console(stderr=True)
    bar = progress.Progress(console=screen, transient=True, redirect_stdout=False)
    with interruption.deadline(INTERRUPTED, farewell=_SHOW_CURSOR), bar:
        yield _Bar(bar, label)
