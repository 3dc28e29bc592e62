"""Room on Python's stack of frames, for work that recurses deeply.

CPython maps a new piece of 16 kB whenever its stack crosses the end of one, and unmaps it on the
way back. Numba, SymPy and imports cross such ends so often that it takes a fifth of their time.
A huge frame gets a piece of twice its size, and all frames above it then fit in the other half.
"""

from collections.abc import Callable
from typing import TypeVar

_Result = TypeVar("_Result")


def with_room(work: Callable[[], _Result]) -> _Result:
    return work()


with_room.__code__ = with_room.__code__.replace(co_stacksize=2**16 + 1)  # in words
