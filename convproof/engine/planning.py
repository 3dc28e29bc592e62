"""From a job to the orders and the memory that a kernel works with."""

import math
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from convproof.base.checks import Floats
from convproof.engine.kernel import rounding
from convproof.engine.kernel.backprop import tape_length
from convproof.engine.kernel.feeder import HISTORY
from convproof.engine.kernel.memory import (
    GAUGE,
    OPENING,
    SCRATCH,
    Gauge,
    Plan,
    Row,
    Work,
    arrange,
)
from convproof.engine.kernel.rounding import Scale
from convproof.engine.kernel.samples import sample_table
from convproof.engine.printing.parts import parts_of
from convproof.engine.simd.layouts import Arrangement
from convproof.engine.simd.load import fit
from convproof.engine.simd.vectors import WIDTH
from convproof.formula.arrays import ARRAYS
from convproof.model.groups import places
from convproof.model.training import Training

if TYPE_CHECKING:
    from convproof.engine.launch import Job

_BLANK = {
    -1.0: (
        Row.RUN,
        Row.STEP,
        Row.TOLERANCE_STEP,
        Row.TARGET_STEP,
        Row.TARGET_SPENT,
        Row.FIRST_RISE,
        Row.LAST_RISE,
    ),
    math.inf: (Row.LEAST_GRADIENT, Row.ARMIJO, Row.DESCENT, Row.LEAST_LENGTH),
    -math.inf: (Row.CURVATURE,),
}


def plan_for(job: "Job", layout: Arrangement) -> Plan:
    network, recipe, training, fed = job.network, job.recipe, job.training, job.fed
    formula, batches, samples = training.formula_penalty, training.batches, len(fed.data)
    size, tape = network.size * network.parts, tape_length(fed.network.layers, network.parts)
    scales, inputs = rounding.scales(network), network.to_components(fed.data.inputs)
    terms = samples * network.layers[-1] + network.size * bool(training.penalty)
    has_formulas = bool(formula) or not (training.loss.is_squared and network.is_layered)
    with np.errstate(all="ignore"):
        constants = parts_of(network, training).fixed(ARRAYS, np.float64)
    offsets, lengths = arrange(
        network,
        layout.lanes,
        tape=layout.tape_rows(tape),
        steepest=recipe.steepest,
        gauge=2 * len(scales) + len(Gauge) * has_formulas,
        partial=size + 1,
        memory=recipe.memory(size),
        scratch=size if formula else 0,
        order=samples + WIDTH if batches and batches.shuffled else 0,
    )
    return Plan(
        layers=np.array(network.layers, np.int64),
        parts=network.parts,
        bias=int(network.bias and network.is_layered),
        offsets=offsets,
        lengths=lengths,
        tape=tape,
        fed_layers=np.array(fed.network.layers, np.int64),
        fed_bias=int(fed.network.bias and network.is_layered),
        table=sample_table(network, fed.data),
        samples=samples,
        group=layout.group,
        few=layout.few,
        lanes=layout.lanes,
        batch=batches.size if batches else 0,
        shuffles=bool(batches and batches.shuffled),
        constants=np.array(constants, np.float64),
        members=formula.members(network) if formula else np.zeros(0, np.int64),
        settings=np.array(recipe.settings, np.float64),
        fixed=np.array(list(recipe.method.fixed.values()), np.float64),
        places=places(network) if recipe.loops.reads_places else np.zeros((0, 0), np.int64),
        penalty=0.0 if formula else training.decay,
        shrink=recipe.method.shrink,
        skips=repeats_itself(training),
        steps=float(job.steps),
        tolerance=job.tolerance * job.tolerance,
        target=job.target,
        stop_at_tolerance="tolerance" in job.stop,
        stop_at_target="target" in job.stop,
        stop_at_rise="rise" in job.stop,
        late=float(job.late),
        terms=float(network.parts * terms),
        largest_input=float(max(inputs.max(), -inputs.min())),
        scales=scales,
        accuracy=job.accuracy,
        input_error=fed.input_error,
        target_error=fed.target_error,
        distortion=fed.distortion,
        cross_entropy=not training.loss.is_squared,
        measures=has_formulas or bool(scales[:, Scale.MEASURED].any()),
        every=job.every,
    )


def repeats_itself(training: Training) -> bool:
    """Whether an epoch depends on the weights alone, so that one which leaves them is the last."""
    method, shuffled = training.method, training.batches and training.batches.shuffled
    return method.memoryless and method.timeless and not (method.searches or shuffled)


def count_points(steps: int, every: int) -> int:
    """Of a run's history."""
    return fit(steps, every) + 1 if every else 0


def work_for(
    plan: Plan, starts: Floats, eta: Floats, order_seeds: ArrayLike = 0, gauge: bool = False
) -> Work:
    spans = zip(plan.offsets[1 : GAUGE + gauge].tolist(), plan.lengths[1:].tolist(), strict=False)
    kept = [*range(Row.RUN), *(first + i for first, length in spans for i in range(length))]
    blank = np.zeros(plan.lengths[OPENING])
    for value, rows in _BLANK.items():
        blank[list(rows)] = value
    scratch = blank[plan.offsets[SCRATCH] : plan.offsets[SCRATCH + 1]]
    scratch[: len(plan.members)], scratch[len(plan.members) :] = plan.members, -1.0
    return Work(
        starts=np.require(starts, np.float64, ["C", "W", "A"]),
        eta=np.require(eta, np.float64, ["C", "W", "A"]),
        order_seeds=np.array(
            np.broadcast_to(order_seeds, len(eta) if plan.shuffles else np.shape(order_seeds)),
            np.int64,
            ndmin=1,
        ),
        blank=blank,
        kept=np.array(kept, np.int64),
        results=np.empty((len(kept), len(eta))),
        finals=np.empty(starts.shape),
        history=np.full(
            (len(eta), count_points(int(plan.steps), plan.every), len(HISTORY) + 1), np.nan
        ),
    )
