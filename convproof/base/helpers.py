"""Other processes, for work that holds Python's lock. Only the command line hires them.

One process starts, gets ready, and then forks into the others. Whatever goes wrong with a helper,
its order only comes back empty, and whoever gave it does the work.
"""

import gc
import os
import pickle
import signal
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from pkgutil import resolve_name
from queue import SimpleQueue
from typing import Any, TypeVar

from convproof.base.stack import with_room

_Result = TypeVar("_Result")

_SERVE = (
    f"import sys; sys.path[:] = sys.argv[3:]; import {__name__} as own; own.serve(*sys.argv[1:3])"
)


class Helpers:
    """Those of one trade. They start with their first order, unless they have to `prepare`."""

    def __init__(self, prepare: Callable[[], None] | None = None) -> None:
        self.preparation = f"{prepare.__module__}:{prepare.__name__}" if prepare else ""
        self._team = ContextVar[Callable[[], _Team | None]]("team", default=lambda: None)

    @contextmanager
    def hired(self, count: int) -> Iterator[None]:
        """Within this block, so many processes take the orders, where the system can fork."""
        with ExitStack() as stack:

            @cache
            def team() -> _Team | None:
                with suppress(OSError):
                    return _Team(count, self.preparation, stack)
                return None

            if count and hasattr(os, "fork") and sys.executable:
                stack.callback(self._team.reset, self._team.set(team))
                if self.preparation:
                    team()
            yield

    def order(self, work: Callable[..., _Result], *arguments: Any) -> Future[_Result | None]:
        """`work(*arguments)`, or None if no helper did it."""
        if team := self._team.get()():
            return team.threads.submit(team.ask, work, arguments)
        nothing = Future[_Result | None]()
        nothing.set_result(None)
        return nothing


class _Team:
    """It lasts as long as `stack`."""

    def __init__(self, count: int, preparation: str, stack: ExitStack) -> None:
        self.idle = SimpleQueue[socket.socket]()
        with ExitStack() as theirs:
            ends = []
            for _ in range(count):
                near, far = socket.socketpair()
                self.idle.put(stack.enter_context(near))
                ends.append(theirs.enter_context(far).fileno())
            self.threads = stack.enter_context(ThreadPoolExecutor(count))
            process = subprocess.Popen(
                [sys.executable, "-c", _SERVE, ",".join(map(str, ends)), preparation, *sys.path],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
                pass_fds=ends,
                process_group=0,
            )
        stack.callback(_dismiss, process)

    def ask(self, work: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        line = self.idle.get()
        try:
            line.sendall(pickle.dumps((work, arguments)))
            with line.makefile("rb") as answers:
                return pickle.load(answers)
        except Exception:
            line.close()  # so that no later order gets this one's answer
            return None
        finally:
            self.idle.put(line)


def _dismiss(process: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def serve(descriptors: str, preparation: str) -> None:
    """Answer orders on each socket until it closes, as it does however the command ends."""
    gc.disable()
    if preparation:
        with_room(lambda: resolve_name(preparation)())
    gc.freeze()
    gc.enable()
    gc.set_threshold(100_000)
    lines = [socket.socket(fileno=int(each)) for each in descriptors.split(",")]
    while len(lines) > 1 and os.fork() == 0:
        lines.pop(0).close()
    for other in lines[1:]:
        other.close()
    with_room(lambda: _answer(lines[0]))


def _answer(line: socket.socket) -> None:
    with line.makefile("rb") as orders:
        while True:
            work, arguments = pickle.load(orders)
            line.sendall(pickle.dumps(work(*arguments)))


COMPILERS = Helpers()  # of kernels. A command hires them before it knows whether it needs Numba
