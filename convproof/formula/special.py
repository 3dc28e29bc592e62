"""Functions of arrays that NumPy lacks, without the slow import of SciPy where that can be."""

from typing import Any

import numpy as np


def expit(x: Any) -> Any:
    """The logistic function."""
    with np.errstate(over="ignore", under="ignore"):
        return 1 / (1 + np.exp(-x))


def capped_exp(x: Any) -> Any:
    return np.exp(np.minimum(x, 0.0))


def erf(x: Any) -> Any:
    from scipy import special

    return special.erf(x)
