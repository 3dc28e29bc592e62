"""The command line. Each command imports what it needs when it runs, so --help is quick."""

import atexit
import io
import os
import sys
import traceback
from contextlib import suppress
from importlib import import_module
from typing import Annotated

import typer

from convproof.base.errors import InputError
from convproof.base.stack import with_room
from convproof.cli.garbage import sparing_imports
from convproof.cli.terminal import BAD_INPUT, FAULT, INTERRUPTED, REFUTED

# Each is the function of that name in the module of that name.
COMMANDS = (
    "run",
    "demo",
    "bound",
    "edges",
    "audit",
    "check",
    "theorems",
    "certify",
    "verify",
    "pick",
    "report",
)

_LIBRARIES = {
    # Idle threads spin for 2**20 cycles. By default they take a core for a tenth of a second.
    "OPENBLAS_THREAD_TIMEOUT": "20",
    # Arrow's own allocator begins by clearing huge pages, which takes longer than a small table.
    "ARROW_DEFAULT_MEMORY_POOL": "system",
}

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

    Exit codes: 0 done, 1 something was refuted or an expectation failed, 2 bad input,
    70 a crash, or output that could not be written.
    """


def main() -> None:
    """The whole of a process. It ends without freeing the libraries, object by object."""
    for name, value in _LIBRARIES.items():
        os.environ.setdefault(name, value)
    code = FAULT
    atexit.register(lambda: os._exit(code))  # handlers that are registered later run before this
    code = execute()
    sys.exit(code)


def execute() -> int:
    """Carry out the command in `sys.argv`, and return its exit code."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    with sparing_imports():
        code = with_room(_outcome)
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError as fault:
            code = _explain(fault) if code != FAULT else code
    return code


def _outcome() -> int:
    """Run the command. Python, Typer and Rich each answer a fault with 1, which means refuted."""
    try:
        app(prog_name="convproof")
    except SystemExit as stop:
        code = stop.code or 0
        if isinstance(code, int) and (code != REFUTED or isinstance(stop.__context__, typer.Exit)):
            return code
        return _explain(stop.__context__ or stop)
    except KeyboardInterrupt:
        return INTERRUPTED
    except Exception as fault:
        return _explain(fault)
    return 0


def _explain(fault: BaseException) -> int:
    """Say what went wrong, if that is still possible, and return the exit code."""
    with suppress(OSError):
        if isinstance(fault, InputError | OSError):
            print(f"error: {fault}", file=sys.stderr)
        else:
            traceback.print_exception(fault)
    return BAD_INPUT if isinstance(fault, InputError) else FAULT
