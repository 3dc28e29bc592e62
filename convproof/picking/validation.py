"""Choose the saved network's rate, steps and start on rows that it was not fitted to.

The training rows are cut into folds. Each fold in turn, or only the last where training is dear, is
left out and scores the runs on the others. The held-out rows have no part in this.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np

from convproof.base.checks import Floats, Numbers
from convproof.base.progress import Progress
from convproof.data.samples import Rows, uniform
from convproof.engine.predict import predict
from convproof.engine.train import Runs
from convproof.model.dataset import Dataset
from convproof.picking.job import Job
from convproof.picking.search import Survey

_FOLDS, _FEWEST_ROWS = 5, 16  # with fewer rows, the runs are scored on the rows that they fit
_STREAM = 5  # of Philox
_STARTS, _STARTS_IF_DEAR = 4, 2
# Times the fastest rate. It may not last, and one above it often finds a smoother fit.
_RATES, _RATES_IF_DEAR = (0.5, 1, 2), (0.5, 1)
_HALVINGS = 10  # from the longest run to the shortest
_PATIENCE = 3  # doublings of the steps with no gain, after which a search may end
_HUGE, _WORST = 1e300, 1e100  # a weight and a loss
_SHARPNESS = 8  # of the step from a wrong class to a right one
_CLEAR_ERRORS, _CLEAR_SHARE = 2, 0.1  # standard errors, and the share of the loss, of a clear gain


@dataclass(frozen=True, eq=False)
class Recipe:
    """`eta` is for all training rows, and `seeds` are the starts from the best to the worst.

    `losses` has the loss of each validation row, averaged over the starts.
    """

    eta: float
    steps: int
    seeds: list[int]
    losses: Floats
    validated: bool

    def clearly_beats(self, other: "Recipe") -> bool:
        shared = min(len(self.losses), len(other.losses))  # either all folds, or the last
        theirs = other.losses[-shared:]
        gains = theirs - self.losses[-shared:]
        noise = _CLEAR_ERRORS * gains.std() / np.sqrt(len(gains))
        return bool(gains.mean() > max(noise, _CLEAR_SHARE * theirs.mean()))


def validate(found: Survey) -> Recipe:
    job, pilot = found.job, found.pilot
    assert found.quickest
    seeds = np.array(pilot.seeds[: _STARTS if job.is_cheap else _STARTS_IF_DEAR])
    rates = found.quickest * np.array(_RATES if job.is_cheap else _RATES_IF_DEAR)
    if window := found.window:
        rates = np.array([window.low, window.middle, found.quickest])[-len(rates) :]
    eta, starts = np.repeat(rates, len(seeds)), np.tile(seeds, len(rates))
    lengths = sorted({max(1, job.horizon >> k) for k in range(_HALVINGS + 1)})
    folds = _folds(job)
    weights, done, tried = [job.setting.starts(starts)] * len(folds), 0, []
    for steps in lengths:
        calls = [
            partial(job.train, fit, eta, start, starts, steps - done)
            for (fit, _), start in zip(folds, weights, strict=True)
        ]
        progress = pilot.meter.part(len(eta), len(folds) * (steps - done) / job.setting.steps)
        ended = [runs.weights for runs in _together(calls, pilot.meter.trainer.threads, progress)]
        losses = [_losses(job, w, left_out) for w, (_, left_out) in zip(ended, folds, strict=True)]
        if job.resumes:  # a run that overflowed does so again
            weights = [np.nan_to_num(w, nan=_HUGE, posinf=_HUGE, neginf=_HUGE) for w in ended]
        done = steps * job.resumes
        tried.append(np.concatenate(losses, axis=1).reshape(len(rates), len(seeds), -1))
        means = np.array([each.mean(axis=(1, 2)) for each in tried])
        when, which = np.unravel_index(means.argmin(), means.shape)
        # A level score may still fall, so a cheap search waits until all its runs overfit.
        overfits = means[-1].min() > (1 + _CLEAR_SHARE) * means.min()
        is_stale = steps >= job.setting.steps and len(tried) - when > _PATIENCE
        if is_stale and (overfits or not job.is_cheap):
            break
    best = tried[when][which]
    order = seeds[np.argsort(best.mean(axis=1), kind="stable")].tolist()
    validated = len(job.data.train) >= _FEWEST_ROWS
    return Recipe(float(rates[which]), lengths[when], order, best.mean(axis=0), validated)


def _together(calls: Sequence[Callable[..., Runs]], threads: int, progress: Progress) -> list[Runs]:
    """A fold has too few runs to keep several threads busy, so the folds share the threads out.

    Only a cheap job has several, and their progress is left out.
    """
    if len(calls) == 1:
        return [calls[0](threads=threads, progress=progress)]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(lambda call: call(threads=-(-threads // len(calls))), calls))


def _folds(job: Job) -> list[tuple[Dataset, Dataset]]:
    data, rows = job.data.train, len(job.data.train)
    if rows < _FEWEST_ROWS:
        return [(data, data)]
    fold: Rows = np.arange(rows) * _FOLDS // rows  # neighbours in a signal share its samples
    if not job.is_ordered:
        labels = job.data.labels
        classes = labels.decode(data.targets) if labels else np.zeros(rows)
        order = np.lexsort((uniform(job.options.seed, _STREAM, rows), classes))
        fold[order] = np.arange(rows) % _FOLDS

    def part(chosen: Numbers) -> Dataset:
        return Dataset(data.inputs[chosen], data.targets[chosen])

    used = range(_FOLDS) if job.is_cheap else [_FOLDS - 1]
    return [(part(fold != k), part(fold == k)) for k in used]


def _losses(job: Job, weights: Numbers, part: Dataset) -> Floats:
    """Of shape (runs, rows): the squared error, or a smooth count of wrong classes.

    The training loss would stop a classifier early, since it goes on rising for a few rows that are
    wrong already while more and more come right. A run that overflowed is worse than any other.
    """
    outputs, labels = predict(job.network, weights, part.inputs), job.data.labels
    outputs = outputs if np.iscomplexobj(part.targets) else outputs.real
    with np.errstate(all="ignore"):
        if labels:
            scores = outputs.real if outputs.shape[-1] > 1 else outputs.real * [-1, 1]
            right = labels.decode(part.targets)[:, None] == np.arange(scores.shape[-1])
            lead = scores[:, right] - np.where(right, -np.inf, scores).max(axis=-1)
            losses = 1 / (1 + np.exp(_SHARPNESS * lead))
        else:
            losses = (abs(outputs - part.targets) ** 2).sum(axis=-1)
    return np.asarray(np.fmin(losses, _WORST))


def fit(job: Job, recipe: Recipe, data: Dataset, threads: int | None) -> tuple[int, int, Numbers]:
    """The seed, steps and weights of the recipe's run on `data`.

    At a fast rate the error has spikes, which fall elsewhere on other rows. So the run ends at the
    least error in the last tenth of its steps, and a start that breaks gives way to the next.
    """
    every = recipe.steps // 2000 | 1  # odd, so that both ends of a cycle of two steps are seen
    for seed in recipe.seeds:
        given = data, recipe.eta, job.setting.starts([seed]), np.array([seed])
        history = job.train(*given, recipe.steps, history=every, threads=threads).history
        assert history is not None
        late = history[history["step"] >= 0.9 * recipe.steps]
        if (late["error"] < history["error"][0]).any():
            break
        late = history  # if every start breaks, the last is taken at its best
    steps = int(late["step"].to_numpy()[late["error"].argmin()])
    return seed, steps, job.train(*given, steps, threads=threads).weights[0]
