"""From the CPU's kernels to a CUDA kernel. This is the only module that imports numba-cuda.

No source is copied. Each function that a kernel reaches keeps its bytecode, and gets globals in
which functions are device functions, and vector operations are those of `scalars.py`.
"""

from collections.abc import Callable, Mapping
from enum import EnumType
from functools import cache
from importlib.util import find_spec
from types import CellType, FunctionType, ModuleType
from typing import Any

from convproof.base.errors import InputError
from convproof.engine.cuda import scalars
from convproof.engine.kernel.memory import Plan, Stop, Work

if find_spec("numba_cuda") is None:  # Numba has an abandoned `cuda` module of its own
    raise InputError("device cuda needs numba-cuda. Install convproof with its extra 'cuda'.")

from numba import cuda

__all__ = ["cuda", "kernel_for"]

_NATIVE = ("math", "operator", "numpy", "numba")  # modules that the compiler knows
# Only arrays and numbers are passed, since every back end and the simulator take those.
_ENTRY = """
def entry({plan}, {work}, memory, cursors, budget):
    thread = cuda.grid(1)
    if thread < memory.shape[1]:
        column, cursor = memory[:, thread : thread + 1], cursors[:, thread]
        advance(evaluate, Plan({plan}), Work({work}), column, cursor, budget)
""".format(plan=", ".join(Plan._fields), work=", ".join(Work._fields))


def kernel_for(network: str, method: str, hooks: Mapping[str, Any]) -> Any:
    """From the sources of the two modules. The kernel is compiled at its first launch."""
    return _kernel(network, method, tuple(hooks.items()))


@cache
def _kernel(network: str, method: str, hooks: tuple[tuple[str, Any], ...]) -> Any:
    names = {"evaluate": _entry(network), "advance": _entry(method, hooks), "cuda": cuda}
    names |= {"Plan": Plan, "Work": Work, "__name__": __name__}
    exec(_ENTRY, names)
    return cuda.jit(names["entry"])


@cache
def _entry(source: str, hooks: tuple[tuple[str, Any], ...] = ()) -> Any:
    names = {"__name__": "convproof.engine.generated", **dict(hooks)}
    exec(source, names)
    return _device_function(names["entry"])


@cache
def _device_function(function: Callable[..., Any]) -> Any:
    code, used = function.__code__, function.__code__.co_names
    names = {"__name__": function.__module__, **_ported_names(function.__globals__, used)}
    if function.__module__.startswith("convproof.engine."):
        names |= scalars.CONSTANTS
    cells = tuple(CellType(_port(cell.cell_contents, used)) for cell in function.__closure__ or ())
    twin = FunctionType(code, names, None, function.__defaults__, cells)
    return cuda.jit(device=True, inline="always" if function in scalars.INLINED else "never")(twin)


def _ported_names(names: Mapping[str, Any], used: tuple[str, ...]) -> dict[str, Any]:
    return {name: _port(names[name], used) for name in used if name in names}


def _port(value: Any, used: tuple[str, ...]) -> Any:
    """`value` as a device function sees it. Of a module, it sees only the names in `used`."""
    if callable(value):
        value = scalars.FUNCTIONS.get(value, value)
    if isinstance(value, FunctionType):
        return _device_function(value)
    if isinstance(value, ModuleType) and value.__name__.partition(".")[0] not in _NATIVE:
        return _module(value.__name__, _ported_names(vars(value), used))
    if isinstance(value, EnumType) and value is not Stop:  # a member cannot index an array here
        members: Any = value.__members__.items()
        return _module(value.__name__, {name: m.value for name, m in members})
    return value


def _module(name: str, members: Mapping[str, Any]) -> ModuleType:
    module = ModuleType(name)
    vars(module).update(members)
    return module
