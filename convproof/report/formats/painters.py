"""Processes that draw figures, so that a command neither imports Matplotlib nor draws in turn.

One process starts first, and gets ready while the command imports and trains. Then it forks into
the others. Whatever goes wrong with one, its figure is drawn here instead: the bytes are the same.
"""

import gc
import os
import pickle
import signal
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from queue import SimpleQueue
from typing import Any

from convproof.report.formats.document import Images

Draw = Callable[..., Images]

_SERVE = f"import sys; sys.path[:] = sys.argv[2:]; import {__name__} as own; own.serve(sys.argv[1])"
_HIRED: ContextVar["_Team | None"] = ContextVar("painters", default=None)


def order(draw: Draw, *arguments: Any) -> Callable[[], Images]:
    """A function that gives `draw(*arguments)`. If there are painters, they begin at once."""
    team = _HIRED.get()
    pending = team.threads.submit(team.paint, draw, arguments) if team else None
    return cache(lambda: (pending and pending.result()) or draw(*arguments))


@contextmanager
def hired(count: int) -> Iterator[None]:
    """Within this block, so many processes take the orders, where the system can fork."""
    with ExitStack() as stack:
        if count and hasattr(os, "fork") and sys.executable:
            with suppress(OSError):
                stack.callback(_HIRED.reset, _HIRED.set(_Team(count, stack)))
        yield


class _Team:
    """It lasts as long as `stack`."""

    def __init__(self, count: int, stack: ExitStack) -> None:
        self.idle = SimpleQueue[socket.socket]()
        with ExitStack() as theirs:
            ends = []
            for _ in range(count):
                near, far = socket.socketpair()
                self.idle.put(stack.enter_context(near))
                ends.append(theirs.enter_context(far).fileno())
            self.threads = stack.enter_context(ThreadPoolExecutor(count))
            process = subprocess.Popen(
                [sys.executable, "-c", _SERVE, ",".join(map(str, ends)), *sys.path],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
                pass_fds=ends,
                process_group=0,
            )
        stack.callback(_dismiss, process)

    def paint(self, draw: Draw, arguments: tuple[Any, ...]) -> Images | None:
        line = self.idle.get()
        try:
            line.sendall(pickle.dumps((draw, arguments)))
            with line.makefile("rb") as answers:
                return Images(*pickle.load(answers))
        except Exception:
            line.close()  # so that no later order gets this one's answer
            return None
        finally:
            self.idle.put(line)


def _dismiss(process: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def serve(descriptors: str) -> None:
    """Answer orders on each socket until it closes, as it does however the command ends."""
    gc.disable()
    from convproof.report.formats.canvas import canvas, finish

    with canvas(2, 2) as drawing:  # the first figure imports and loads all that the others need
        drawing.subplots().set(xscale="log", xlabel="η")
        finish(drawing, "", "")
    gc.freeze()
    gc.enable()
    gc.set_threshold(100_000)
    lines = [socket.socket(fileno=int(each)) for each in descriptors.split(",")]
    while len(lines) > 1 and os.fork() == 0:
        lines.pop(0).close()
    for other in lines[1:]:
        other.close()
    with lines[0].makefile("rb") as orders:
        while True:
            draw, arguments = pickle.load(orders)
            made = draw(*arguments)
            lines[0].sendall(pickle.dumps((made.png, made.pdf)))
