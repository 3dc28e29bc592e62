"""Set a kernel to work: from checked arguments to the raw record of every run."""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numba import typeof, types
from numba.core.errors import NumbaError
from numpy.typing import ArrayLike

from convproof.base.checks import Floats
from convproof.base.errors import InputError
from convproof.base.progress import SILENT, Progress
from convproof.engine.factor import Fed, feed
from convproof.engine.kernel.descent_proof import accuracies
from convproof.engine.kernel.feeder import Cursor
from convproof.engine.kernel.memory import GRADIENT, PEAKS, Plan, Row, Work
from convproof.engine.kernel.rounding import Scale
from convproof.engine.planning import plan_for, work_for
from convproof.engine.printing.generate import Recipe, network_module, recipe_for
from convproof.engine.simd import cache, layouts, quickest
from convproof.engine.simd.layouts import Arrangement
from convproof.engine.simd.load import Load, fit
from convproof.engine.simd.pool import Pool, Worker
from convproof.engine.simd.references import Reference
from convproof.model.dataset import Dataset
from convproof.model.network import Network
from convproof.model.training import Training

_EVALUATIONS = 1000  # that an optimiser asks for, roughly


@dataclass(frozen=True)
class Record:
    """What the kernel kept. Each array but the last two has a column per run."""

    state: Floats  # by `Row`
    peaks: Floats  # by `Size`
    prefix: Floats
    gauge: Floats  # empty unless it was asked for
    finals: Floats
    history: Floats


@dataclass(frozen=True)
class Job:
    """Everything about a call but its starts and rates."""

    network: Network
    data: Dataset
    training: Training
    steps: int = 0
    tolerance: float = 1e-6
    target: float = -math.inf
    stop: frozenset[str] = frozenset()
    every: int = 0
    threads: int = 1
    layout: str = "auto"
    device: str = "cpu"

    @cached_property
    def recipe(self) -> Recipe:
        return recipe_for(self.training, self.network, self.data)

    @cached_property
    def accuracy(self) -> Floats:
        return accuracies(self.network, self.data, self.training)

    @cached_property
    def fed(self) -> Fed:
        return feed(self.network, self.data, self.training)

    @property
    def late(self) -> int:
        """The step at which the last tenth begins. It holds at least one up and down."""
        return max(0, self.steps - max(2, self.steps // 10))

    def layout_for(self, runs: int) -> Arrangement:
        if self.device == "cuda":
            return layouts.ONE_THREAD
        load = Load(self.network, self.training, len(self.fed.data))
        source = partial(network_module, self.network, self.training)
        return quickest.choose(self.layout, load, fit(runs, self.threads), self.steps, source)

    def run(
        self, starts: Floats, eta: Floats, progress: Progress = SILENT, order_seeds: ArrayLike = 0
    ) -> Record:
        layout = self.layout_for(len(eta))
        plan = plan_for(self, layout)
        return self._launch(layout, plan, work_for(plan, starts, eta, order_seeds), progress)

    def saturated(self, weights: Floats) -> Any:
        """Whether flat activations, and not a good fit, are what keeps the gradient small.

        That is so if a residual is left, and either it sits on an output whose activation is flat,
        or some hidden layer is flat at every unit and sample.
        """
        layout = self.layout_for(len(weights))
        plan = plan_for(self, layout)
        plan.scales[:, Scale.MEASURED] = 1
        plan = plan._replace(
            steps=0.0,
            few=0,  # a lent lane has no way to hand back `Row.STUCK`
            late=0.0,
            every=0,
            measures=True,
            penalty=0.0,
            members=plan.members[:0],
        )
        work = work_for(plan, weights, np.ones(len(weights)), gauge=True)
        found = self._launch(layout, plan, work, SILENT)
        slopes = found.gauge[1 : 2 * len(plan.scales) : 2]
        dead = (slopes < plan.scales[:, Scale.FLAT, np.newaxis])[:-1].any(axis=0)
        # Near a target at the end of an output's range, the gradient is about residual².
        return (found.state[Row.STUCK] ** 2 > self.tolerance) | (
            dead & (2 * found.state[Row.ERROR] > self.tolerance * plan.terms)
        )

    def objective(self) -> Callable[[Floats], tuple[float, Floats]]:
        """The error and gradient at one point, for optimisers that bring their own loop."""
        job, size = replace(self, steps=0, every=0), self.network.size * self.network.parts
        layout = replace(self, steps=_EVALUATIONS).layout_for(1)
        plan = plan_for(job, layout)
        work, worker = work_for(plan, np.zeros((1, size)), np.ones(1)), Worker(plan)
        kernel = self._kernel(layout, plan, work, SILENT)
        gradient = worker.memory[plan.offsets[GRADIENT] :, 0][:size]

        def evaluate(weights: Floats) -> tuple[float, Floats]:
            work.starts[0] = weights
            worker.cursor[: Cursor.BUSY] = 0, 1, 0
            kernel(plan, work, worker.memory, worker.cursor, 1)
            return float(work.results[Row.ERROR, 0]), gradient.copy()

        return evaluate

    def _launch(self, layout: Arrangement, plan: Plan, work: Work, progress: Progress) -> Record:
        if self.device == "cuda":
            from convproof.engine.cuda import grid

            with _explaining_hooks(self.recipe):
                grid.run(self._gpu_kernel, plan, work, progress)
        else:
            kernel = self._kernel(layout, plan, work, progress)
            Pool(kernel, plan, work, self.threads, progress).run()
        ends = Row.RUN + plan.lengths[PEAKS] * np.arange(3)
        state, peaks, prefix, gauge = np.split(work.results, ends)
        return Record(state, peaks, prefix, gauge, work.finals, work.history)

    def _sources(self, layout: Arrangement) -> tuple[str, str]:
        return network_module(self.network, self.training, layout), self.recipe.module(layout)

    def _gpu_kernel(self) -> Any:
        from convproof.engine.cuda.compiler import kernel_for

        return kernel_for(*self._sources(layouts.ONE_THREAD), self.recipe.hooks)

    def _kernel(
        self, layout: Arrangement, plan: Plan, work: Work, progress: Progress
    ) -> Callable[..., int]:
        (network, method), (evaluates, advances) = self._sources(layout), _signatures(plan, work)
        if hooks := self.recipe.hooks:
            evaluate = cache.load(network, evaluates, {}, progress)
            with _explaining_hooks(self.recipe):
                advance = cache.load(method, advances, hooks, progress)
        else:
            evaluate, advance = cache.load_all({network: evaluates, method: advances}, progress)
        # The entry point itself: the dispatcher would work out these types again on every call.
        return partial(advance.get_compile_result(advances).entry_point, evaluate)


@contextmanager
def _explaining_hooks(recipe: Recipe) -> Iterator[None]:
    try:
        yield
    except NumbaError as problem:
        if not recipe.hooks:
            raise
        names = " or ".join(hook.__name__ for hook in recipe.hooks.values())
        raise InputError(
            f"{names} could not be compiled. Use only arithmetic, loops and the functions of "
            f"convproof.hooks, with where() in place of if. Numba says: {_innermost(problem)}"
        ) from None


def _innermost(problem: Exception) -> str:
    """Numba repeats its complaint for each caller in the engine. Only the last is the user's."""
    last = str(problem).rpartition("(step: nopython frontend)")[2].strip()
    place = re.search(r'File ".*", line \d+', last)
    complaint = " ".join(last.partition("There are")[0].partition('File "')[0].split())
    return complaint[:200] + (f" ({place[0]})" if place else "")


_SIGNATURES: list[Any] = []


def _signatures(plan: Plan, work: Work) -> list[Any]:
    """The argument types of the two kernels, which are the same for every call."""
    if not _SIGNATURES:
        memory, cursor = types.float64[:, ::1], types.int64[::1]
        evaluates = Reference(typeof(plan)), memory, types.intp, types.boolean
        function = types.FunctionType(types.none(*evaluates))
        advances = function, typeof(plan), typeof(work), memory, cursor, types.intp
        _SIGNATURES[:] = evaluates, advances
    return _SIGNATURES
