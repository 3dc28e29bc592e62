"""The command line. Each command imports what it needs when it runs, so --help is quick."""

import atexit
import gc
import io
import sys
from importlib import import_module
from typing import Annotated

import typer

from convproof.cli.terminal import BAD_INPUT, INTERRUPTED
from convproof.model.errors import InputError

# Each is the function of that name in the module of that name.
COMMANDS = (
    "run",
    "demo",
    "bound",
    "edges",
    "audit",
    "check",
    "certify",
    "verify",
    "pick",
    "report",
)

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for _name in COMMANDS:
    app.command()(getattr(import_module(f"convproof.cli.{_name}"), _name))


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"convproof {version('convproof')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Test convergence theorems for neural-network training.

    Exit codes: 0 done, 1 something was refuted or an expectation failed, 2 bad input.
    """


def main() -> None:
    # The libraries make a million objects that live to the end. Scanning them again and again, and
    # once more at exit, took a third of a short command's time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="convproof")
    except InputError as problem:
        print(f"error: {problem}", file=sys.stderr)
        sys.exit(BAD_INPUT)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
