"""Formulas on NumPy arrays, in plain floating point. An undefined value is NaN."""

import math
import operator

import numpy as np

from convproof.model.program import Arithmetic

ARRAYS: Arithmetic = {
    "rational": lambda number: np.float64(float(number)),
    "pi": lambda: np.float64(np.pi),
    "add": operator.add,
    "mul": operator.mul,
    "power": lambda x, exponent: x ** float(exponent),
    "min": np.minimum,
    "max": np.maximum,
    "abs": np.abs,
    "atan": np.arctan,
    "erf": np.vectorize(math.erf, otypes=[float]),
    "re": np.real,
    "im": np.imag,
    "diracdelta": lambda x, *_order: np.where(x == 0, np.nan, 0.0),
    **{name: getattr(np, name) for name in ("exp", "log", "tanh", "sin", "cos", "tan", "sign")},
}
