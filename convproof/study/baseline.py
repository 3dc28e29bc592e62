"""SciPy's conjugate gradients from a setting's starts, as a yardstick for evaluations."""

import numpy as np
import pandas as pd

from convproof.engine.launch import Job
from convproof.engine.recipe import Recipe
from convproof.model.checks import Floats
from convproof.study.spec import Setting
from convproof.study.store import Store, key_of
from convproof.study.tasks import Task

MAX_STARTS = 256  # SciPy takes them one at a time


def scipy_cg(setting: Setting, store: Store) -> pd.DataFrame:
    """For each start, the steps and evaluations to the target error; infinite if not reached.

    It is Polak–Ribière with a Wolfe search, and has as many steps as the study's methods. Each of
    its evaluations is of both the error and the gradient.
    """
    seeds = list(setting.seeds[:MAX_STARTS])
    key = key_of("scipy-cg", Task.of(setting).key(with_method=False), seeds)
    return store.table(key, lambda: _minimise_all(setting, seeds))


def _minimise_all(setting: Setting, seeds: list[int]) -> pd.DataFrame:
    from scipy.optimize import OptimizeResult, minimize

    objective = Job(
        setting.network, setting.data.train, Recipe(), setting.method.penalty
    ).objective()
    target = setting.sweep.target_error or 0.0

    def stop_at_target(intermediate_result: OptimizeResult) -> None:
        if intermediate_result.fun <= target:
            raise StopIteration

    def costs(start: Floats) -> tuple[float, float, float]:
        if (error := objective(start)[0]) <= target:
            return 0, 1, error
        options = {"maxiter": setting.steps, "gtol": 0.0}
        with np.errstate(all="ignore"):
            found = minimize(
                objective, start, jac=True, method="CG", callback=stop_at_target, options=options
            )  # type: ignore[call-overload]
        return (
            (found.nit, found.nfev, found.fun)
            if found.fun <= target
            else (np.inf, np.inf, found.fun)
        )

    rows = [costs(start) for start in setting.network.to_components(setting.starts(seeds))]
    table = pd.DataFrame(
        rows, columns=["target_step", "target_evaluations", "error_end"], dtype=float
    )
    return table.assign(seed=seeds)
