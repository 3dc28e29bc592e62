"""Every option that kernels are compiled with."""

from collections import Counter
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering
from numba.extending import register_jitable

from convproof.engine.simd import jit


class _RolledLower(Lower):  # type: ignore[misc]
    """Marks each function `optsize`, which keeps LLVM from unrolling and vectorising its loops.

    The loops are short and already on vectors. Unrolled, they are slower to enter and to compile.
    A kernel that steps one network's single floats is left to LLVM.
    """

    def pre_lower(self) -> None:
        super().pre_lower()
        if not any("strip(vector0" in kind.name for kind in self.fndesc.typemap.values()):
            self.function.attributes.add("optsize")
        self.mentions = Counter(
            variable.name
            for block in self.blocks.values()
            for statement in block.body
            for variable in statement.list_vars()
        )

    def storevar(self, value: Any, name: str, argidx: int | None = None) -> None:
        """A product that is read twice is not fused, so that both readers get the same number."""
        for register in getattr(value, "registers", [value]) * (self.mentions[name] > 2):
            vars(register).pop("factors", None)
        super().storevar(value, name, argidx)


class _Inlined(JITCodeLibrary):  # type: ignore[misc]
    """Code that is only ever linked into a kernel, and is optimised and translated with that.

    Numba would do both for each function, with all its callees, and so at every depth again.
    """

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _RolledLowering(NativeLowering):  # type: ignore[misc]
    _name = "convproof_lowering"
    lowering_class = _RolledLower

    def run_pass(self, state: Any) -> Any:
        if not state.flags.forceinline:
            return super().run_pass(state)
        state.library = _Inlined(state.targetctx.codegen(), state.func_id.func_qualname)
        state.flags.no_compile = True
        changed = super().run_pass(state)
        # Callers look it up by its entry point, which must be built in, and is never called.
        state.cr = state.cr._replace(cfunc=[].copy)
        state.targetctx.insert_user_function(state.cr.cfunc, state.cr.fndesc, [state.library])
        return changed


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

jit.hand_over(register_jitable(**INLINE_OPTIONS))
