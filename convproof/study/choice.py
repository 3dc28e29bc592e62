"""Which of the rates tried is the fastest."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

_NEAR_BEST = 0.01  # of the best fall in the error


@dataclass(frozen=True)
class Fastest:
    """`row` is the rate's row of the summary, and `goal` what it reaches soonest."""

    eta: float
    goal: Literal["target", "convergence", "error"]
    row: pd.Series


def fastest(summary: pd.DataFrame, error_start: float) -> Fastest | None:
    """The rate at which the median start does best; None if it gets nowhere at any rate.

    Best is the fewest evaluations to the target error, if there is one and it is reached. Failing
    that it is the fewest to converge, among the rates that end near the least error, since a quick
    stop at a poor point is no success. Failing that it is the least error at the end.
    """
    errors = summary["error_end_median"]
    sound = summary[(errors < error_start) & (2 * summary["saturated"] < summary["runs"])]
    if sound.empty:
        return None
    best = sound["error_end_median"].min()
    near = sound[sound["error_end_median"] <= best + _NEAR_BEST * (error_start - best)]
    costs: dict[Literal["target", "convergence", "error"], pd.Series] = {}
    if "target_evaluations_median" in sound:
        costs["target"] = sound["target_evaluations_median"]
    costs["convergence"] = near["steps_to_converge_median"] * near.get("trials_per_step_median", 1)
    costs["error"] = sound["error_end_median"]
    goal, cost = next((goal, cost) for goal, cost in costs.items() if np.isfinite(cost).any())
    row = summary.iloc[int(cost.idxmin())]
    return Fastest(float(row["eta"]), goal, row)
