import time
from dataclasses import replace

import numpy as np
import pytest
from flint import arb

from convproof import Dataset, Network, train
from convproof.engine.hessian import hessians
from convproof.formula import balls
from convproof.proof.certificate import search
from convproof.proof.certificate.float64.objective import FloatObjective
from convproof.proof.certificate.float_run import Forecast
from convproof.proof.certificate.orbit import Point
from convproof.proof.certificate.run import Run
from convproof.proof.certificate.search import prove
from convproof.proof.certificate.verify import verify
from tests.proof.certificate.runs import (
    BIASED,
    FIT,
    MINIMUM,
    XOR,
    lemmas_of,
    random_run,
    seeded,
    simulate,
)


def checked(run, **options):
    result = prove(run, **{"seconds": 600} | options)
    assert result.certificate is None or verify(result.certificate, 600)
    return result


@pytest.fixture
def no_scout(monkeypatch):
    """Nothing is compiled, and a search ends with the steps that it is asked for."""
    monkeypatch.setattr(search, "scout", lambda *_: Forecast("nothing", 0))


def assert_borne_out(run, result, steps):
    """The independent trainer descends, at the stated rate, to the stated limit."""
    (path, errors), limit = simulate(run, result.step + steps), result.limit
    assert (np.diff(errors) <= 1e-14).all()
    bounds = limit.radius * limit.factor ** np.arange(steps + 1)
    distances = np.linalg.norm(path[result.step :] - path[-1], axis=1)
    assert (distances <= bounds + bounds[-1] + 1e-12).all()
    assert np.linalg.norm(path[-1] - limit.weights) <= limit.radius + bounds[-1]
    assert limit.error[0] - 1e-14 <= errors[-1]
    assert bounds[-1] > 1e-8 or errors[-1] <= limit.error[1] + 1e-14


def test_the_papers_experiment_is_proved_for_a_hundred_seeds():
    results = [prove(seeded(XOR, seed, 0.1), seconds=600) for seed in range(100)]
    assert {(r.verdict, r.lemma, *r.limit.error) for r in results} == {("proved", "trapping", 1, 1)}
    assert not any(r.certificate.proof.float64 for r in results)  # Arb is quicker at this size


@pytest.mark.parametrize(
    ("problem", "eta", "penalty", "lemma", "steps"),
    [
        (XOR, 0.1, 0.0, "trapping", 400),
        (FIT, 0.1, 0.0, "trapping", 1500),
        (MINIMUM, 0.15, 0.0, "strongly-convex", 4000),
        (MINIMUM, 0.15, 0.05, "strongly-convex", 2000),
    ],
)
def test_a_proved_run_does_what_its_certificate_says(
    problem, eta, penalty, lemma, steps, monkeypatch
):
    monkeypatch.setattr(search, "_TINY", 0)  # or Arb would go first
    run = seeded(problem, 0, eta, penalty)
    result = checked(run)
    assert (result.verdict, result.lemma) == ("proved", lemma)
    assert result.certificate.proof.float64
    assert_borne_out(run, result, steps)


@pytest.mark.parametrize(
    ("problem", "eta", "penalty", "lemma"),
    [(XOR, 0.1, 0.0, "trapping"), (MINIMUM, 0.15, 0.05, "strongly-convex")],
)
def test_arb_alone_proves_them_too(problem, eta, penalty, lemma, monkeypatch):
    monkeypatch.setattr(FloatObjective, "of", lambda run: None)
    result = checked(run := seeded(problem, 0, eta, penalty))
    assert (result.lemma, result.certificate.proof.float64) == (lemma, False)
    assert_borne_out(run, result, 2000)


def test_around_the_edge_each_verdict_agrees_with_a_long_simulation():
    net, data = XOR
    rates, proved = np.linspace(0.2, 0.6, 41), 0
    for seed in range(5):
        start = net.initial_weights([seed])[0]
        table = train(net, data, eta=rates, weights=start, steps=20_000, stop="rise").table
        edge = rates[~table["monotone"]][0]
        proved += bool(checked(seeded(XOR, seed, 0.9 * edge)))
        for row in table[table["eta"].between(edge - 0.025, edge + 0.045)].itertuples():
            result = checked(seeded(XOR, seed, row.eta), steps=0)
            if not row.monotone:
                assert result.verdict == "refuted"
            assert not result or row.monotone
    assert proved == 5


def test_on_random_problems_no_verdict_contradicts_the_independent_trainer(no_scout):
    rng, seen = np.random.default_rng(4), set()
    for penalty in [0.0, 0.0, 0.0, 0.1] * 10:
        run = random_run(rng, penalty)
        result = checked(run, steps=0)
        seen.add((result.verdict, result.lemma))
        if result:
            assert_borne_out(run, result, 400)
            continue
        changes = np.diff(simulate(run, min(result.step, 400) + 1)[1])
        assert (changes[:-1] <= 1e-14).all()
        if result.verdict == "refuted":
            low, high = result.certificate.claim.rise
            assert low - 1e-13 <= changes[-1] <= high + 1e-13
    assert len(seen) == 5


@pytest.mark.parametrize(("seed", "eta"), [(0, 0.1), (1, 0.1), (2, 0.01), (3, 0.05)])
def test_xor_with_biases_is_never_proved(seed, eta):
    result = checked(seeded(BIASED, seed, eta), steps=200, seconds=2)
    assert result.verdict == "proved-to-step"


def test_no_lemma_closes_however_far_xor_with_biases_has_come():
    net, data = BIASED
    lemmas = lemmas_of(seeded(BIASED, 0, 1e-3))
    for steps in (100, 10_000, 300_000):
        weights = train(
            net, data, eta=0.05, weights=net.initial_weights([0])[0], steps=steps
        ).weights
        point = Point(0, [arb(x) for x in net.to_components(weights).tolist()], arb.nan())
        with balls.precision():
            for radius in np.geomspace(1e-9, 1, 10).tolist():
                assert lemmas.trap(point, radius) is lemmas.convex(point, radius) is None


def test_a_late_rise_comes_later_in_exact_arithmetic_than_in_floats():
    run = seeded(BIASED, 62, 0.125)
    first = np.flatnonzero(np.diff(simulate(run, 1500)[1]) > 1e-14)[0]
    result = checked(run)
    assert result.verdict == "refuted"
    assert result.step > first > 200
    assert result.float_rise == pytest.approx(first, rel=0.1)


def test_theorem_h_reaches_far_beyond_the_checked_steps(no_scout):
    run = seeded(XOR, 0, 1e-6)
    result = checked(run, steps=10)
    assert (result.verdict, result.lemma) == ("proved-to-step", "theorem-h")
    assert result.step > 1e9


@pytest.mark.parametrize("layers", [(1, 2, 2, 1), (1, 2, 2)])
def test_other_shapes_get_the_steps_that_are_checked(layers, no_scout):
    data = Dataset(XOR[1].inputs, np.tile(XOR[1].targets, layers[-1]))
    result = checked(seeded((Network(layers), data), 0, 0.01), steps=80)
    assert (result.verdict, result.step, result.lemma) == ("proved-to-step", 80, None)
    assert "does not apply (it needs one" in result.reason


def test_a_scout_that_got_nowhere_is_not_quoted(no_scout):
    assert "floating point" not in checked(seeded(BIASED, 0, 0.1), steps=0).reason


def test_a_start_with_no_gradient_stays():
    result = checked(Run(*XOR, np.zeros(12), 5.0))
    assert (result.lemma, result.limit.radius, result.limit.error) == ("fixed-point", 0, [2, 2])


def test_a_cycle_of_equal_errors_is_neither_proved_nor_refuted(no_scout):
    net = Network((1, 1), "real", output_activation="identity")
    result = checked(Run(net, Dataset([2.0], [0.0]), np.ones(1), 0.5), steps=100)
    assert (result.verdict, result.step) == ("proved-to-step", 100)


def test_a_rise_too_small_or_too_large_for_a_float_is_still_refuted():
    net = Network((1, 1), "real", output_activation="identity")
    for start, eta in [(1e-200, 2.5), (1e200, 1e100)]:
        result = checked(Run(net, Dataset([1.0], [0.0]), np.array([start]), eta))
        assert (result.verdict, result.step) == ("refuted", 0)


def test_an_undefined_error_is_undecided():
    net = Network((1, 1, 1), "real", "log(t)")
    result = checked(Run(net, Dataset([1.0], [0.5]), np.array([-1.0, 0.0]), 0.1))
    assert (result.verdict, result.certificate) == ("undecided", None)


def test_when_time_runs_out_the_checked_steps_are_kept(monkeypatch):
    ticks = iter(range(10**9))
    with monkeypatch.context() as patch:
        patch.setattr(time, "monotonic", lambda: next(ticks))
        result = prove(seeded(BIASED, 0, 0.1), seconds=300)
    assert result.verdict == "proved-to-step"
    assert "the 300 s ran out" in result.reason
    assert verify(result.certificate, 600)


def near_the_edge_of_stability(rng, penalty):
    """A run that starts beside a minimum, at a rate within a few percent of 2/λ there."""
    run = random_run(rng, penalty)
    settled = simulate(replace(run, eta=0.2), 400)[0][-1]
    row = run.network.from_components(settled[np.newaxis])
    top = np.linalg.eigvalsh(hessians(run.network, run.data, row, penalty)[0])[-1]
    start = settled + 10 ** rng.uniform(-6, -2) * rng.normal(size=len(settled))
    return replace(run, start=start, eta=float(2 / top * rng.uniform(0.9, 1.04)))


def test_at_the_edge_of_stability_no_run_that_rises_is_proved(no_scout):
    rng, verdicts = np.random.default_rng(5), []
    for penalty in [0.0, 0.0, 0.2] * 8:
        run = near_the_edge_of_stability(rng, penalty)
        verdicts.append((result := checked(run, steps=0)).verdict)
        if result:
            assert_borne_out(run, result, 600)
    assert min(verdicts.count("proved"), verdicts.count("refuted")) >= 4


def test_the_stated_error_is_said_to_be_the_limits():
    assert checked(seeded(XOR, 0, 0.1)).reason.endswith("At the limit the error is exactly 1")
