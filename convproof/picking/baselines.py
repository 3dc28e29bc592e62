"""What a network has to beat: a constant, linear least squares, and a memory polynomial."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from convproof.base.checks import Numbers
from convproof.data.source import Prepared
from convproof.model.dataset import Dataset
from convproof.theory.norms import spectral_norm

ORDER = 5  # of the memory polynomial
_MOST_TERMS = 1000

Fit = Callable[[Numbers], Numbers]
"""From scaled inputs to scaled outputs."""


@dataclass(frozen=True)
class Score:
    """`held_out` is None if no rows were."""

    train: float
    held_out: float | None

    @staticmethod
    def of(data: Prepared, fit: Fit, measure: Callable[..., Any] = Prepared.score) -> "Score":
        with np.errstate(all="ignore"):
            train, held_out = (
                None if part is None else float(measure(data, fit(part.inputs), part))
                for part in (data.train, data.held_out)
            )
        assert train is not None
        return Score(train, held_out)

    @property
    def decisive(self) -> float:
        return self.train if self.held_out is None else self.held_out


def rmse(data: Prepared, outputs: Numbers, part: Dataset) -> float:
    """In the data's own units, over all targets."""
    gaps = _gaps(outputs, part) / data.target_scaling.factor
    return float(np.hypot.reduce(abs(gaps).ravel())) / math.sqrt(gaps.size)


def r2(data: Prepared, outputs: Numbers, part: Dataset) -> float:
    """The share of the part's variance that is explained, averaged over the targets that vary."""
    varies = (part.targets != part.targets[0]).any(axis=0)
    shares = (abs(_gaps(outputs, part)) ** 2).mean(axis=0) / part.targets.var(axis=0)
    return float(1 - shares[varies].mean()) if varies.any() else math.nan


def _gaps(outputs: Numbers, part: Dataset) -> Numbers:
    return (outputs if np.iscomplexobj(part.targets) else outputs.real) - part.targets


def constant(data: Prepared) -> Fit:
    """The mean target, which for labels is the commonest class."""
    targets = data.train.targets
    mean = (targets / len(targets)).sum(axis=0)
    return lambda inputs: np.broadcast_to(mean, (len(inputs), len(mean)))


def linear(data: Prepared, bias: bool) -> Fit:
    return _least_squares(data, lambda inputs: _features(data, inputs, bias))


def memory_polynomial(data: Prepared) -> Fit | None:
    """Linear in x·|x|ᵏ, or in xᵏ⁺¹ if x is real, for each tap x and each k below `ORDER`.

    None if the rows are too few for its terms, or the terms too many.
    """

    def unscaled(inputs: Numbers) -> Numbers:
        return data.input_scaling.invert(inputs)  # an offset would change |x|

    peaks = abs(unscaled(data.train.inputs)).max(axis=0)

    def terms(inputs: Numbers) -> Numbers:
        x = unscaled(inputs) / np.where(peaks > 0, peaks, 1)
        size = abs(x) if np.iscomplexobj(x) else x
        return _features(data, np.hstack([x * size**k for k in range(ORDER)]), bias=True)

    count = terms(data.train.inputs[:1]).size
    return _least_squares(data, terms) if count <= min(_MOST_TERMS, len(data.train) / 2) else None


def _least_squares(data: Prepared, terms: Fit) -> Fit:
    weights = np.linalg.lstsq(terms(data.train.inputs), data.train.targets)[0]
    return lambda inputs: terms(inputs) @ weights


def linear_limit(data: Prepared) -> float:
    """2/σ², the rate beyond which gradient descent on the linear fit without a bias diverges."""
    sigma = spectral_norm(_features(data, data.train.inputs, bias=False)).upper
    return 2 / sigma / sigma if sigma else math.inf


def _features(data: Prepared, inputs: Numbers, bias: bool) -> Numbers:
    """A real target is fitted from real and imaginary parts apart. A complex fit would waste
    weights on holding its imaginary part at zero."""
    apart = np.iscomplexobj(inputs) and not np.iscomplexobj(data.train.targets)
    columns = [inputs.real, inputs.imag] if apart else [inputs]
    return np.column_stack(columns + [np.ones(len(inputs))] * bias)
