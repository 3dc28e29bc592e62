"""Flush subnormal numbers to zero inside a kernel.

They arise when weights or errors decay to zero, and x86 processors are slow on them. Nothing that
the monitor judges is that small: its allowance for rounding is at least 1e-300.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from convproof.engine.simd.vectors import IS_X86

_FLUSH = 0x8040  # the bits of MXCSR for subnormal results and operands


def _exchange(builder: Any, name: str, value: Any) -> Any:
    cell = cgutils.alloca_once_value(builder, value)
    if IS_X86:
        kind = ir.FunctionType(ir.VoidType(), [cell.type])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.x86.sse.{name}")
        builder.call(function, [cell])
    return builder.load(cell)


@intrinsic
def flush_subnormals(_: Any) -> Any:
    """Returns this thread's mode as it was, which must be given to `restore_mode`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        mode = _exchange(builder, "stmxcsr", ir.IntType(32)(0))
        _exchange(builder, "ldmxcsr", builder.or_(mode, mode.type(_FLUSH)))
        return mode

    return types.int32(), emit


@intrinsic
def restore_mode(_: Any, mode: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _exchange(builder, "ldmxcsr", args[0])

    return types.int32(types.int32), emit
