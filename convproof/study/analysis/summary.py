"""Fold a setting's pages into one row per rate and one row per start."""

from collections.abc import Sequence
from typing import Final

import numpy as np
import pandas as pd

from convproof.base.checks import Floats, Numbers
from convproof.model.outcomes import Decay, Outcome
from convproof.study.file.spec import Setting

CONFIDENCE = 0.95
NEGLIGIBLE = 1e-9  # of a run's first error
_METHOD: Final = "inverted_cdf"
_QUANTILES = {"low": 0.05, "median": 0.5, "high": 0.95}


def quantile(values: Floats, share: float = 0.5) -> float:
    """One of the values, so that infinities and grid points stay what they are. NaN is left out."""
    known = values[~np.isnan(values)]
    return float(np.quantile(known, share, method=_METHOD)) if len(known) else np.nan


def _of_rows(values: Floats, share: float) -> Floats:
    """`quantile` of each row."""
    if np.isnan(values).any():
        return np.array([quantile(row, share) for row in values])
    return np.asarray(np.quantile(values, share, axis=1, method=_METHOD))


def interval(successes: Numbers, trials: int) -> tuple[Floats, Floats]:
    """The exact (Clopper–Pearson) confidence interval of a share."""
    from scipy.special import betaincinv  # slow to import

    tail, failures = (1 - CONFIDENCE) / 2, trials - successes
    low = betaincinv(np.maximum(successes, 1), failures + 1, tail)
    high = betaincinv(successes + 1, np.maximum(failures, 1), 1 - tail)
    return np.where(successes > 0, low, 0.0), np.where(failures > 0, high, 1.0)


def outnumbers(ahead: int, behind: int) -> bool:
    """The sign test: whether so many more starts are ahead than behind that chance is ruled out."""
    return bool(ahead and interval(np.array(ahead), ahead + behind)[0] > 0.5)


class Tally:
    """`bounds` are the keys for which pages have `eta_KEY` and `covered_KEY` columns."""

    def __init__(self, setting: Setting, bounds: Sequence[str]) -> None:
        self.rates, self.seeds, self.bounds = setting.rates, len(setting.seeds), bounds
        self.counts: dict[str, Numbers] = {}
        self.samples: dict[str, Floats] = {}  # (rates, seeds), kept whole for exact quantiles
        self.per_start: dict[str, Numbers] = {}
        self.filled, self.searches = 0, setting.training.method.searches

    def add(self, page: pd.DataFrame) -> None:
        place = slice(self.filled, self.filled + len(page) // len(self.rates))
        for name, mask in self._masks(page).items():
            self.counts[name] = self.counts.get(name, 0) + self._grid(mask).sum(axis=0)
        for name, values in self._measures(page).items():
            kept = self.samples.setdefault(name, np.empty((len(self.rates), self.seeds)))
            kept[:, place] = self._grid(values).T
        for name, values in self._starts(page).items():
            self.per_start.setdefault(name, np.empty(self.seeds, values.dtype))[place] = values
        self.filled = place.stop

    def summary(self) -> pd.DataFrame:
        low, high = interval(self.counts["monotone"], self.seeds)
        columns = {"eta": self.rates, "runs": self.seeds, "monotone": self.counts["monotone"]}
        columns |= {"monotone_low": low, "monotone_high": high}
        low, high = interval(self.counts["decay_holds"], self.seeds)
        columns |= self.counts | {"decay_holds_low": low, "decay_holds_high": high}
        for name, values in self.samples.items():
            for part in _QUANTILES if name.endswith("_end") else ["median"]:
                columns[f"{name}_{part}"] = _of_rows(values, _QUANTILES[part])
        return pd.DataFrame(columns)

    def starts(self) -> pd.DataFrame:
        return pd.DataFrame(self.per_start, copy=False)

    def _grid(self, values: pd.Series | Numbers) -> Numbers:
        return np.asarray(values).reshape(-1, len(self.rates))

    def _masks(self, page: pd.DataFrame) -> dict[str, pd.Series]:
        masks = {"monotone": page["monotone"]}
        masks["with_proof"] = page["proved_steps"].notna()
        masks["proved_every_step"] = page["monotone"] & (page["rise_bound"] == 0)
        negligible = page["rise_bound"] <= NEGLIGIBLE * page["error_start"].abs()
        masks["proved_to_rounding"] = page["monotone"] & negligible
        masks |= {f"decay_{name}": page["gradient_decay"] == name for name in Decay}
        masks |= {str(name): page["outcome"] == name for name in Outcome}
        masks["weights_settle"] = page["weights_settle"] == Decay.HOLDS
        masks |= {f"covered_{key}": page[f"covered_{key}"] for key in self.bounds}
        if "target_step" in page:
            masks["reached_target"] = page["target_step"].notna()
        return {column_name(name): mask for name, mask in masks.items()}

    def _measures(self, page: pd.DataFrame) -> dict[str, Floats]:
        def floats(name: str, missing: float) -> Floats:
            return page[name].to_numpy(np.float64, na_value=missing)

        converged = (page["outcome"] == Outcome.CONVERGED).to_numpy()
        measures = {name: floats(name, np.inf) for name in ("error_end", "gradient_end")}
        measures["first_rise"] = floats("first_rise", np.nan)
        measures["proved_steps"] = floats("proved_steps", np.nan)
        measures["steps_to_converge"] = np.where(
            converged, floats("tolerance_step", np.inf), np.inf
        )
        if self.searches:
            measures["trials_per_step"] = floats("error_evaluations", 1) / (floats("steps", 0) + 1)
        for name in ("target_step", "target_evaluations", "score_train", "score_held_out"):
            if name in page:
                measures[name] = floats(name, np.inf)
        return measures

    def _starts(self, page: pd.DataFrame) -> dict[str, Numbers]:
        columns = {
            "seed": self._grid(page["seed"])[:, 0],
            "error_start": self._grid(page["error_start"])[:, 0],
            **edges_on_grid(self.rates, self._grid(page["monotone"])),
        }
        for key in self.bounds:
            # The bound at the start's largest covered rate, or at its least rate if none is.
            covered, bounds = self._grid(page[f"covered_{key}"]), self._grid(page[f"eta_{key}"])
            largest = (covered * np.arange(len(self.rates))).max(axis=1)
            # Larger rates grow the weights, so that bound can pass a rate that is not covered.
            beyond = ~(self.rates < bounds) & (np.arange(len(self.rates)) > largest[:, np.newaxis])
            uncovered = np.where(beyond, self.rates, np.inf).min(axis=1)
            columns[f"eta_{key}"] = np.minimum(bounds[np.arange(len(bounds)), largest], uncovered)
        return columns


def median_edge(starts: pd.DataFrame) -> tuple[float, float]:
    """The median start's bracket. 0 and infinity stand for "off the grid"."""
    low, high = (quantile(starts[f"eta_edge_{end}"].to_numpy()) for end in ("low", "high"))
    return low, high


def edges_on_grid(rates: Floats, monotone: Numbers) -> dict[str, Numbers]:
    """From (starts, rates) verdicts: each start's edge, last success and gaps.

    The edge is the bracket between the first failing rate and the rate before. 0 and infinity stand
    for "off the grid". A gap is a stretch of failing rates with a monotone one above it.
    """
    padded = np.concatenate([[0.0], rates, [np.inf]])
    first = np.where(monotone.all(axis=1), len(rates), monotone.argmin(axis=1))
    return {
        "eta_edge_low": padded[first],
        "eta_edge_high": padded[first + 1],
        "eta_last_monotone": (monotone * rates).max(axis=1),
        "gaps": (~monotone[:, :-1] & monotone[:, 1:]).sum(axis=1),
    }


def column_name(name: str) -> str:
    """The summary's column that counts this outcome, verdict or rung."""
    return name if name.startswith("covered_") else name.replace("-", "_")
