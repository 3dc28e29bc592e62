"""Mark the functions that kernels may call.

The interpreter runs them without Numba, which is slow to import. So they wait here until
`options.py` is imported, as it is by all that compiles.
"""

from collections.abc import Callable
from typing import Any, TypeVar

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Register = Callable[[Callable[..., Any], bool], None]

_waiting: list[tuple[Callable[..., Any], bool]] = []
_register: _Register = lambda function, regroups: _waiting.append((function, regroups))  # noqa: E731


def jitable(function: _Function) -> _Function:
    """Let kernels call `function`, inlined. It stays an ordinary Python function too."""
    _register(function, False)
    return function


def summing(function: _Function) -> _Function:
    """`jitable`, for a sum over the weights: on plain floats it may be regrouped into vectors."""
    _register(function, True)
    return function


def hand_over(register: _Register) -> None:
    """Pass each marked function to `register`, now or when it is marked."""
    global _register
    _register = register
    while _waiting:
        register(*_waiting.pop(0))
