"""Mark the functions that kernels may call.

The interpreter runs them without Numba, which is slow to import. So they wait here until
`options.py` is imported, as it is by all that compiles.
"""

from collections.abc import Callable
from typing import Any, TypeVar

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Register = Callable[[Callable[..., Any]], Any]

_waiting: list[Callable[..., Any]] = []
_register: _Register = _waiting.append


def jitable(function: _Function) -> _Function:
    """Let kernels call `function`, inlined. It stays an ordinary Python function too."""
    _register(function)
    return function


def hand_over(register: _Register) -> None:
    """Pass each marked function to `register`, now or when it is marked."""
    global _register
    _register = register
    while _waiting:
        register(_waiting.pop(0))
