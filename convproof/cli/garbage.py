"""Keep the garbage collector off the libraries.

Importing them makes a million objects that live to the end. Scanning those again and again
would take a third of a short command's time.
"""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS = 10_000  # new ones, between two collections


@contextmanager
def sparing_imports() -> Iterator[None]:
    """Where modules were imported since the last collection, all that exists is kept for good."""
    modules, usual = len(sys.modules), gc.get_threshold()

    def spare(phase: str, _: object) -> None:
        nonlocal modules
        if phase == "start" and len(sys.modules) > modules:
            gc.freeze()
        modules = len(sys.modules)

    gc.set_threshold(_OBJECTS)
    gc.callbacks.append(spare)
    try:
        yield
    finally:
        gc.callbacks.remove(spare)
        gc.set_threshold(*usual)
