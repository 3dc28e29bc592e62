"""Test convergence theorems for neural-network training.

The public names are imported on first use, so that the command line starts without Numba or SymPy.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "Activation": "model.activation",
    "Dataset": "model.dataset",
    "InputError": "model.errors",
    "Network": "model.network",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'convproof' has no attribute {name!r}")
    return getattr(import_module(f"convproof.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
