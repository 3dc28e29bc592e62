"""`train`: many networks, one call."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from convproof.base import limits
from convproof.base.checks import Floats, Numbers, finite_array, real_number, whole_number
from convproof.base.cores import available_threads
from convproof.base.errors import InputError, suggest
from convproof.base.progress import SILENT, Progress, check_progress
from convproof.base.shown import Drawn
from convproof.engine import verdicts
from convproof.engine.launch import Job
from convproof.engine.planning import count_points
from convproof.engine.simd import layouts
from convproof.engine.simd.layouts import LAYOUTS
from convproof.model.dataset import Dataset
from convproof.model.formula_model import NO_DATA
from convproof.model.method import Method
from convproof.model.network import Network
from convproof.model.training import DEFAULT, Given, Training, check_length

STOPS = ("tolerance", "target", "rise")
DEVICES = ("cpu", "cuda")


@dataclass(frozen=True, eq=False)
class Runs(Drawn):
    """`table` has one row per run, and `weights` the final weights, shaped like the starts.

    `history`, if asked for, has the columns run, step, evaluations, error, gradient and
    weight_norm.
    """

    VIEW = "runs"

    table: pd.DataFrame
    weights: Numbers
    history: pd.DataFrame | None = None

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        counts = self.table["outcome"].value_counts()
        outcomes = ", ".join(f"{count} {name}" for name, count in counts.items() if count)
        return f"Runs({len(self)}: {self.table['monotone'].sum()} monotone; {outcomes})"


def train(
    network: Network,
    data: Dataset | None,
    method: Given = DEFAULT,
    *,
    eta: ArrayLike | None = None,
    weights: ArrayLike,
    steps: int | None = None,
    epochs: int | None = None,
    order_seed: ArrayLike = 0,
    cross: bool = False,
    threads: int | None = None,
    tolerance: float = Job.tolerance,
    target_error: float | None = None,
    stop: str | Iterable[str] = (),
    history: int = 0,
    layout: str = "auto",
    device: str = "cpu",
    progress: Progress = SILENT,
) -> Runs:
    """Train one network per row of `weights`, or one start at each of many rates.

    data: None for a plain objective.
    method: a `Training`, or what `Training` takes as its method, such as "adam".
    eta: one rate, or one per run. For a line search it is the first trial step, and for the safe
        step a multiplier below 2; there it is 1 by default.
    weights: shape (runs, network.size), such as `network.initial_weights(range(100))`.
    steps: the number of updates. A run ends sooner only if it overflows, if its line search can
        gain no more, or if `stop` says so.
    epochs: in place of `steps`, for a training with batches. The table then counts epochs.
    order_seed: one number or one per run, from which shuffled batches take their order.
    cross: train every start at every rate. Runs are in order of start, which the table gives as
        `start`, and `order_seed` is one number or one per start.
    threads: all available cores by default. No result depends on it.
    tolerance: the gradient norm below which a run has converged.
    target_error: adds columns that tell when the error first reached this.
    stop: any of "tolerance", "target" and "rise".
    history: keep the error and gradient at every so many steps.
    layout: what the SIMD lanes hold. No result depends on it.
    device: "cpu", or "cuda" for one network per thread of a GPU.
    """
    training = Training.of(method)
    job = make_job(
        network,
        data,
        training,
        steps=check_length(training, steps, epochs),
        threads=threads,
        tolerance=tolerance,
        target_error=target_error,
        stop=stop,
        history=history,
        layout=layout,
        device=device,
    )
    starts, rates = check_starts(network, weights), check_rates(training.method, eta)
    runs = len(starts) * len(rates) if cross else max(len(starts), len(rates))
    _check_count(job, runs)
    orders = check_orders(order_seed, len(starts) if cross else runs)
    if cross:
        rows = np.repeat(np.arange(len(starts)), len(rates))
        starts, rates, orders = starts[rows], np.tile(rates, len(starts)), orders[rows]
    record = job.run(*_pair_up(starts, rates), check_progress(progress), orders)
    table = verdicts.tabulate(job, record)
    if cross:
        table.insert(0, "start", rows)
    finals = network.from_components(record.finals)
    return Runs(
        table=table,
        weights=finals[0] if len(finals) == 1 and np.ndim(weights) == 1 else finals,
        history=verdicts.tabulate_history(record) if job.every else None,
    )


def make_job(
    network: Network,
    data: Dataset | None,
    method: Given,
    *,
    steps: int,
    threads: int | None,
    tolerance: float = Job.tolerance,
    target_error: float | None = None,
    stop: str | Iterable[str] = (),
    history: int = 0,
    layout: str = "auto",
    device: str = "cpu",
) -> Job:
    """Check the arguments of `train` that all its runs share."""
    if isinstance(network, Network) and network.is_objective:
        if data is not None and (len(data) != 1 or data.inputs.any() or data.targets.any()):
            raise InputError(f"{network} is a plain objective, which takes no data. Give None.")
        data = NO_DATA
    for name, value, kind in (("network", network, Network), ("data", data, Dataset)):
        if not isinstance(value, kind):
            raise InputError(
                f"{name} is a {type(value).__name__}. Give a convproof.{kind.__name__}."
            )
    assert data is not None
    training = Training.of(method)
    network.check_fits(data)
    training.check_fits(network, data)
    if layout not in LAYOUTS:
        raise InputError(f"layout {layout!r} is unknown. {suggest(str(layout), LAYOUTS)}")
    if fault := layouts.fault(layout, network):
        raise InputError(f"layout {layout!r} cannot serve here: {fault}. Use 'auto'.")
    limits.refuse_above(limits.STEPS, whole_number("steps", steps, 0), "steps", "Use fewer.")
    job = Job(
        network=network,
        data=data,
        training=training,
        steps=int(steps),
        tolerance=real_number("tolerance", tolerance, low=1e-150),
        target=-math.inf
        if target_error is None
        else real_number("target_error", target_error, closed=True),
        stop=_reasons(stop, target_error),
        every=whole_number("history", int(history) if history is True else history or 0, 0),
        threads=check_threads(threads),
        layout=layout,
        device=check_device(device),
    )
    _ = job.recipe  # a method that cannot serve this problem is refused here
    return job


def check_orders(order_seed: ArrayLike, runs: int) -> Numbers:
    """One seed for all `runs`, or one each."""
    try:
        seeds = np.asarray(order_seed)
    except ValueError:
        seeds = np.asarray(None)
    if seeds.dtype.kind not in "iu" or seeds.shape not in ((), (1,), (runs,)):
        raise InputError(f"order_seed must be one whole number, or one for each of {runs:,} runs.")
    if seeds.min() < 0 or seeds.max() >= 2**63:
        raise InputError("an order_seed is not from 0 to 2**63 - 1. Give only such.")
    return np.broadcast_to(seeds.astype(np.int64), runs)


def check_threads(threads: int | None) -> int:
    return available_threads() if threads is None else whole_number("threads", threads, 1)


def check_device(device: str) -> str:
    if device not in DEVICES:
        raise InputError(f"device {device!r} is unknown. Use cpu, or cuda for an NVIDIA GPU.")
    return device


def check_rates(method: Method, eta: ArrayLike | None) -> Floats:
    """`eta` as a vector of rates that `method` can use."""
    if (eta := method.default_eta if eta is None else eta) is None:
        raise InputError(
            f"eta is missing, and {method.name} needs it. Give one rate, or one per run."
        )
    rates = finite_array("eta", eta)
    if rates.ndim > 1 or rates.size == 0 or np.iscomplexobj(rates) or isinstance(eta, bool):
        raise InputError(
            "eta is not a real number or a list of them. Give one rate, or one per run."
        )
    if rates.min() <= 0:
        raise InputError(f"eta holds {rates.min():g}. Give rates above 0.")
    method.check_rates(rates)
    return rates.reshape(-1)


def _reasons(stop: str | Iterable[str], target_error: float | None) -> frozenset[str]:
    reasons = list(stop) if isinstance(stop, Iterable) and not isinstance(stop, str) else [stop]
    for reason in reasons:
        if reason not in STOPS:
            raise InputError(f"stop {reason!r} is unknown. {suggest(str(reason), STOPS)}")
    if "target" in reasons and target_error is None:
        raise InputError("stop has 'target', but there is no target_error. Give one.")
    return frozenset(reasons)


def check_starts(network: Network, weights: ArrayLike) -> Floats:
    """`weights` as rows of real components."""
    count = math.prod(getattr(weights, "shape", ()))
    limits.refuse_above(limits.STORED, count * network.parts, "weights in all", "Use fewer runs.")
    starts = finite_array("weights", weights)
    if starts.ndim not in (1, 2) or starts.shape[-1] != network.size or not starts.size:
        raise InputError(
            f"weights has shape {starts.shape}, but the network has {network.size} weights. "
            f"Give shape (runs, {network.size})."
        )
    if not network.is_complex and np.iscomplexobj(starts) and starts.imag.any():
        raise InputError("weights is complex, but the network is real. Give real weights.")
    return network.to_components(np.atleast_2d(starts))


def _check_count(job: Job, runs: int) -> None:
    size = job.network.size * job.network.parts
    limits.refuse_above(limits.RUNS, runs, "runs", "Use fewer in one call.")
    limits.refuse_above(limits.STORED, runs * size, "weights in all", "Use fewer runs.")
    limits.refuse_above(
        limits.STORED,
        5 * runs * count_points(job.steps, job.every),
        "numbers of history",
        "Keep it less often.",
    )


def _pair_up(starts: Floats, rates: Floats) -> tuple[Floats, Floats]:
    runs = max(len(starts), len(rates))
    if {len(starts), len(rates)} - {1, runs}:
        raise InputError(
            f"eta has {len(rates)} rates and weights has {len(starts)} rows. "
            "Give one rate, or one per row, or cross=True for every pair."
        )
    if len(starts) < runs:
        starts = np.broadcast_to(starts, (runs, starts.shape[1]))
    return starts, np.broadcast_to(rates, runs)
