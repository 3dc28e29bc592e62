"""Answer Ctrl-C within a second, whatever the main thread is doing.

Python raises KeyboardInterrupt only between bytecodes, so it waits for LLVM, and it drops one that
is raised in a destructor or a callback. Its own shutdown can take a second more, once Numba has
compiled. Files are written by rename, so ending abruptly is safe.
"""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_GRACE = 0.4  # seconds in which the main thread may unwind and tidy up


@contextmanager
def deadline(code: int, farewell: str) -> Iterator[None]:
    """After Ctrl-C in this block, the process soon ends with `code`.

    `farewell` goes to standard error if the block did not unwind in time.
    """
    handled = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if not handled or threading.current_thread() is not threading.main_thread():
        yield
        return
    pressed = threading.Event()

    def interrupt(*_: Any) -> None:
        pressed.set()
        sys.unraisablehook = lambda _: None
        raise KeyboardInterrupt

    listener, bell = socket.socketpair()
    bell.setblocking(False)
    threading.Thread(target=_watch, args=(listener, code, farewell), daemon=True).start()
    usual_bell = signal.set_wakeup_fd(bell.fileno())
    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        if pressed.is_set():
            os._exit(code)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.set_wakeup_fd(usual_bell)
        bell.close()


def _watch(listener: socket.socket, code: int, farewell: str) -> None:
    with listener:
        while numbers := listener.recv(64):
            if signal.SIGINT in numbers:
                time.sleep(_GRACE)
                try:
                    os.write(2, farewell.encode())
                finally:
                    os._exit(code)
