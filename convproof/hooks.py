"""What a user's own direction or step rule may call. See docs/reference/methods.md."""

from math import copysign, exp, log, sqrt, tanh

from convproof.engine.kernel.arithmetic import dot, maximum, minimum, where
from convproof.engine.simd import options as _options  # noqa: F401  (Numba learns of what is marked)
from convproof.engine.simd.jit import jitable

__all__ = [
    "copysign",
    "dot",
    "exp",
    "jitable",
    "log",
    "maximum",
    "minimum",
    "sqrt",
    "tanh",
    "where",
]
