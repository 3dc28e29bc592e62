"""From the kernel's raw record to a table with named verdicts, one row per run."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.internals import create_dataframe_from_blocks

from convproof.base.checks import Floats
from convproof.engine.kernel.memory import Row, Size, Stop
from convproof.engine.launch import Job, Record
from convproof.model.outcomes import Decay, Outcome

_STOPS = pd.CategoricalDtype([reason.name.lower().replace("_", "-") for reason in Stop][1:])
_DTYPES = {kind: pd.CategoricalDtype([x.value for x in kind]) for kind in (Outcome, Decay)}
_OF_ONE_STEP = ("curvature", "armijo_least", "step_least", "descent_least", "stretch_most")
_OF_LAYERS = ("c2", "Vinf", "c2_to_rise", "Vinf_to_rise")
_UP = 1 + 2.0**-50  # covers the rounding of a difference and a sum
_NOT_FALLING = 100  # allowances that the late steps promised, in a run whose error stood still


def tabulate(job: Job, record: Record) -> pd.DataFrame:
    """The columns are described in docs/guide/training.md.

    The record's rows turn into them in place, since new memory would cost a tiny run more than its
    steps. So only its `finals` and `history` are of use afterwards.
    """
    s, flat = record.state, record.state[Row.GRADIENT] < job.tolerance * job.tolerance
    with np.errstate(all="ignore"):
        outcome = _outcomes(job, record, flat)
        peaks, prefix, drift = map(_norm, (record.peaks, record.prefix, s[Row.DRIFT]))
        growth = np.sqrt(s[Row.LATE_SIZE], out=s[Row.LATE_SIZE])
        np.divide(peaks[Size.V], growth, out=growth)
    growth[s[Row.STEP] <= job.late] = np.nan
    # A run that its caller stopped early has not had its chance.
    # Nor has one whose rule changes with time: a falling rate may still calm it.
    method = job.training.method
    finished = (s[Row.STOP] == Stop.STEPS) & (method.timeless or not method.replayable)
    unsettled = (outcome[Outcome.OSCILLATING] & finished) | outcome[Outcome.NON_FINITE]
    bound, steps, rises = _overflowed(s[Row.RISE_BOUND]), _whole(s[Row.STEP]), _whole(s[Row.RISES])
    bound *= _UP
    if not len(job.accuracy):
        s[Row.PROVED], bound[:] = -1.0, np.nan
    if job.recipe.steepest:
        s[Row.DESCENT] = s[Row.STRETCH] = 1.0
    columns = {
        "eta": s[Row.ETA],
        "error_start": _overflowed(s[Row.FIRST_ERROR]),
        "error_end": _overflowed(s[Row.ERROR]),
        "gradient_end": _norm(s[Row.GRADIENT]),
        "gradient_least": _norm(s[Row.LEAST_GRADIENT]),
        "monotone": rises == 0,
        "first_rise": _count(s[Row.FIRST_RISE]),
        "largest_rise": s[Row.LARGEST_RISE],
        "rises": rises,
        "proved_steps": _count(s[Row.PROVED]),
        "rise_bound": bound,
        "gradient_decay": _verdict(flat & ~outcome[Outcome.NON_FINITE], unsettled),
        "tolerance_step": _count(s[Row.TOLERANCE_STEP]),
        "weights_settle": _verdict(outcome[Outcome.CONVERGED] & (drift < job.tolerance), unsettled),
        "drift": drift,
        "outcome": _categories(Outcome, outcome),
        "stop": pd.Categorical.from_codes(
            s[Row.STOP].astype(np.int8) - 1, dtype=_STOPS, validate=False
        ),
        "steps": steps,
        "error_evaluations": _whole(s[Row.EVALUATIONS]),
        "gradient_evaluations": steps + 1,
        "curvature": s[Row.CURVATURE],
        "rounding": s[Row.ALLOWANCE],
        "V_growth": growth,
    }
    names = ["c2", "V", "Vinf", *(f"V{k + 2}" for k in range(len(peaks) - Size.INNER))]
    columns |= dict(zip(names, peaks, strict=True))
    columns |= {f"{name}_to_rise": size for name, size in zip(names, prefix, strict=True)}
    columns |= {
        "armijo_least": s[Row.ARMIJO],
        "step_least": s[Row.LEAST_LENGTH],
        "descent_least": s[Row.DESCENT],
        "stretch_most": np.sqrt(s[Row.STRETCH], out=s[Row.STRETCH]),
    }
    unknown = _OF_ONE_STEP * bool(job.training.batches) + _OF_LAYERS * (not job.network.is_layered)
    for name in unknown:
        columns[name].fill(np.nan)
    if job.target > -np.inf:
        columns["target_step"] = _count(s[Row.TARGET_STEP])
        columns["target_evaluations"] = _count(s[Row.TARGET_SPENT])
    return _frame(columns)


def _frame(columns: dict[str, Any]) -> pd.DataFrame:
    """Of arrays as they are. The checks of `pd.DataFrame` would take longer than a small run."""
    arrays = (x[np.newaxis] if isinstance(x, np.ndarray) else x for x in columns.values())
    blocks = list(zip(arrays, np.arange(len(columns))[:, np.newaxis], strict=True))
    rows = pd.RangeIndex(len(columns["eta"]))
    frame: pd.DataFrame = create_dataframe_from_blocks(blocks, rows, _names(*columns).view())
    return frame


@cache
def _names(*names: str) -> "pd.Index[str]":
    return pd.Index(names)


def tabulate_history(record: Record) -> pd.DataFrame:
    run, point = np.nonzero(~np.isnan(record.history[:, :, 0]))
    step, spent, error, gradient, square = record.history[run, point].T
    columns = {
        "run": run,
        "step": step.astype(np.int64),
        "evaluations": spent.astype(np.int64),
        "error": _overflowed(error),
        "gradient": _norm(gradient),
        "weight_norm": _norm(square),
    }
    return pd.DataFrame(columns)


def _outcomes(job: Job, record: Record, flat: Any) -> dict[str, Any]:
    """A mask for each outcome. Each run is in exactly one."""
    s = record.state
    broken = s[Row.STOP] == Stop.NON_FINITE
    flat = flat & ~broken
    saturated = np.zeros_like(flat)
    if flat.any():
        saturated[flat] = job.saturated(record.finals[flat])
    going = ~flat & ~broken
    gave_up = s[Row.STOP] > Stop.NON_FINITE
    rose_late = s[Row.LAST_RISE] >= 0
    steps, last = s[Row.STEP][rose_late], s[Row.LAST_RISE][rose_late]
    rose_late[rose_late] = last >= steps - np.maximum(2, steps // 10)
    # A cycle between points of equal error has no rise.
    cycles = (
        (s[Row.STEP] > job.late)
        & (s[Row.LATE_ERROR] - s[Row.ERROR] <= s[Row.ALLOWANCE])
        & (s[Row.PROMISED] > _NOT_FALLING * s[Row.ALLOWANCE])
    )
    oscillating = going & ~gave_up & (rose_late | cycles)
    return {
        Outcome.CONVERGED: flat & ~saturated,
        Outcome.DESCENDING: going & ~gave_up & ~oscillating,
        Outcome.OSCILLATING: oscillating,
        Outcome.SATURATED: saturated,
        Outcome.STALLED: going & gave_up,
        Outcome.NON_FINITE: broken,
    }


def _categories(kind: type[Outcome | Decay], masks: dict[Any, Any]) -> Any:
    codes: Any = sum(masks[name] * np.int8(code) for code, name in enumerate(kind))
    return pd.Categorical.from_codes(codes, dtype=_DTYPES[kind], validate=False)


def _verdict(holds: Any, breaks: Any) -> Any:
    masks = {Decay.HOLDS: holds, Decay.TOO_EARLY: ~holds & ~breaks, Decay.BREAKS: breaks}
    return _categories(Decay, masks)


def _count(values: Floats) -> Any:
    """Missing where the kernel left -1."""
    whole = _whole(values)
    return pd.arrays.IntegerArray(whole, whole < 0)


def _whole(values: Floats) -> Any:
    """In place, as are the next two."""
    whole = values.view(np.int64)
    np.copyto(whole, values, casting="unsafe")
    return whole


def _overflowed(values: Floats) -> Floats:
    """NaN and infinity both mean that a norm could not be computed."""
    return np.fmin(values, np.inf, out=values)


def _norm(squares: Floats) -> Floats:
    return np.sqrt(_overflowed(squares), out=squares)
