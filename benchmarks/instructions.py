"""The instruction set that a figure belongs to, and how to hold every library to AVX2."""

import platform
import re

import platformdirs
from llvmlite import binding


def name() -> str:
    """The widest vector instructions in convproof's kernels, in this process."""
    from convproof.engine.simd.vectors import CPU_FEATURES

    known = {"+avx512f": "AVX-512", "+avx2": "AVX2", "+neon": "NEON"}
    return next((known[flag] for flag in known if flag in CPU_FEATURES), platform.machine())


def only_avx2() -> dict[str, str]:
    """Environment variables, which each library reads once as it starts."""
    host = binding.get_host_cpu_features().flatten()
    return {
        "NUMBA_CPU_FEATURES": re.sub(r"\+(?=avx512|avx10|evex512|amx)", "-", host),
        "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
        "ATEN_CPU_CAPABILITY": "avx2",
        # torch.compile would reuse the loops that it cached for AVX-512, and compute nonsense.
        "TORCHINDUCTOR_CACHE_DIR": str(platformdirs.user_cache_path("convproof") / "torch-avx2"),
        "MKL_ENABLE_INSTRUCTIONS": "AVX2",
        "ONEDNN_MAX_CPU_ISA": "AVX2",
    }
