"""Targets that an output activation cannot reach."""

import numpy as np

from convproof.model.activation import Activation, T
from convproof.model.checks import Numbers
from convproof.model.wording import number
from convproof.theory.suprema import supremum


def beyond_reach(activation: Activation, targets: Numbers) -> str:
    """A clause on the targets outside the activation's range; empty if none is known to be."""
    centre = activation.expression.subs(T, 0)
    if activation.is_identity or not (centre.is_real and centre.is_finite):
        return ""
    low, high = (
        float(centre) + sign * supremum(sign * (activation.expression - centre), signed=True).upper
        for sign in (-1, 1)
    )
    parts = [targets.real, targets.imag] if np.iscomplexobj(targets) else [targets]
    share = np.logical_or.reduce([(part < low) | (part > high) for part in parts]).mean()
    if not share:
        return ""
    ends = ", ".join(number(round(end, 9) + 0.0) for end in (low, high))
    return (
        f"{number(100 * share, 2)}% of the targets {'have a part' if len(parts) > 1 else 'lie'} "
        f"outside [{ends}], which the output activation {activation} cannot reach"
    )
