"""Every option that kernels are compiled with."""

from collections.abc import Callable
from typing import Any

from numba.core.compiler import Compiler
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering
from numba.extending import register_jitable

from convproof.engine.simd import jit


class _RolledLower(Lower):  # type: ignore[misc]
    """Marks each function `optsize`, which keeps LLVM from unrolling and vectorising its loops.

    The loops are short and already on vectors. Unrolled, they are slower to enter and to compile.
    Functions on the plain floats of one large network are left to LLVM.
    """

    def pre_lower(self) -> None:
        super().pre_lower()
        if not any("strip(float64" in kind.name for kind in self.fndesc.typemap.values()):
            self.function.attributes.add("optsize")


class _RolledLowering(NativeLowering):  # type: ignore[misc]
    _name = "convproof_lowering"
    lowering_class = _RolledLower


register_pass(mutates_CFG=True, analysis_only=False)(_RolledLowering)


class _Compiler(Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> Any:
        (pipeline,) = super().define_pipelines()
        pipeline.passes[:] = [
            (_RolledLowering if step is NativeLowering else step, about)
            for step, about in pipeline.passes
        ]
        pipeline.finalize()
        return [pipeline]


# Without reference counting, compiled code cannot allocate, and passing buffers around is free.
JIT_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "pipeline_class": _Compiler}
INLINE_OPTIONS = {**JIT_OPTIONS, "forceinline": True, "no_cfunc_wrapper": True}


def _register(function: Callable[..., Any], regroups: bool) -> None:
    more = {"fastmath": {"reassoc", "contract"}} if regroups else {}
    register_jitable(**INLINE_OPTIONS, **more)(function)


jit.hand_over(_register)
