"""Networks that a thread holds one at a time."""

import numpy as np
import pytest

import convproof as cp
from convproof.engine.kernel.feeder import Cursor
from convproof.engine.kernel.memory import ORDER
from convproof.engine.planning import plan_for, work_for
from convproof.engine.simd.buffers import aligned_zeros
from convproof.engine.simd.pool import Worker
from convproof.engine.train import make_job
from tests.naive import Naive
from tests.problems import random_data


def drawn(rng, kind, output):
    """Widths of every remainder, over a group of units and over a panel."""
    layers = np.exp(rng.uniform(0, 4.3, rng.integers(3, 6))).astype(int)
    return cp.Network(layers, kind, "tanh", output, bias=bool(rng.integers(2)))


@pytest.mark.parametrize(
    ("kind", "output", "counts"),
    [("real", "identity", [1, 5, 8, 33, 40, 79]), ("split-complex", "tanh", [17, 20, 24, 45])],
)
def test_drawn_shapes_agree_with_the_naive_trainer(kind, output, counts):
    rng = np.random.default_rng(0)
    for samples in counts * 8:
        net = drawn(rng, kind, output)
        data, starts, eta = (
            random_data(net, samples),
            net.initial_weights([0, 1], 0.2),
            0.01 / samples,
        )
        runs = cp.train(net, data, eta=eta, weights=starts, steps=5, layout="matrices", threads=1)
        for start, final, error in zip(starts, runs.weights, runs.table["error_end"], strict=True):
            path, errors, _ = Naive.of(net, data).descend(start, eta, 5)
            np.testing.assert_allclose(final, path[-1], rtol=0, atol=1e-12, err_msg=str(net))
            assert error == pytest.approx(errors[-1], rel=1e-10)


@pytest.mark.parametrize(("kind", "output"), [("real", "identity"), ("split-complex", "tanh")])
def test_online_updates_of_drawn_shapes_agree_with_the_naive_trainer(kind, output):
    rng, training = np.random.default_rng(2), cp.Training(batches={"size": 1, "order": "shuffled"})
    for _ in range(30):
        net = drawn(rng, kind, output)
        data, (start,) = random_data(net, 4), net.initial_weights([0], 0.2)
        runs = cp.train(net, data, training, eta=0.01, weights=start, epochs=3, layout="matrices")
        for row in (row for epoch in range(3) for row in training.batches.order(4, 0, epoch)):
            sample = cp.Dataset(data.inputs[[row]], data.targets[[row]])
            start = start - 0.01 * Naive.of(net, sample).error_and_gradient(start)[1]
        np.testing.assert_allclose(runs.weights, start, rtol=0, atol=1e-13, err_msg=str(net))


def test_saturation_is_seen():
    net = cp.Network((70, 40, 1))
    data, starts = random_data(net, 20), np.full((1, net.size), 300.0 + 100j)
    data = cp.Dataset(abs(data.inputs), data.targets)
    runs = cp.train(net, data, eta=0.01, weights=starts, steps=3, layout="matrices")
    assert runs.table["outcome"][0] == "saturated"


@pytest.mark.parametrize(("layout", "size"), [("matrices", 1), ("matrices", 3), ("networks", 1)])
def test_whatever_overhangs_reaches_no_other_run_and_no_other_memory(layout, size):
    """A run of NaN, which spoils all that it touches, goes before a sound one."""
    rng, training = (
        np.random.default_rng(1),
        cp.Training(batches={"size": size, "order": "shuffled"}),
    )
    least = cp.Network((1, 3, 1), "real", "tanh", "identity")
    for net in [least, *(drawn(rng, "real", "identity") for _ in range(30))]:
        job = make_job(net, random_data(net, 4), training, steps=2, threads=1, layout=layout)
        chosen = job.layout_for(33)
        plan, start = plan_for(job, chosen), net.initial_weights([0])
        starts = np.vstack([np.full((32, net.size), np.nan), start])
        work, worker = work_for(plan, starts, np.full(33, 0.01)), Worker(plan)
        memory = aligned_zeros(2 * len(worker.memory), plan.lanes)
        inside, outside = np.split(memory, 2)
        inside[:], outside[:] = worker.memory, 7.0
        worker.cursor[: Cursor.BUSY] = 0, 33, 0
        job._kernel(chosen, plan, work, cp.Progress())(plan, work, inside, worker.cursor, 1000)
        assert (outside == 7.0).all()
        assert np.isin(inside[plan.offsets[ORDER] :][: plan.lengths[ORDER]], range(4)).all()
        np.testing.assert_array_equal(work.finals[-1:], job.run(start, np.array([0.01])).finals)
