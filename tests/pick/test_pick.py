"""The search and its numbers, against the naive trainer and NumPy's least squares."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

import convproof as cp
from convproof.data.samples import Samples
from convproof.picking.lasting import attempts, share_assured
from convproof.picking.options import BUDGET, PickOptions, network_for, settled, step_cost
from convproof.picking.trials import Meter, Trials
from convproof.study.sweep.tasks import Local
from tests.naive import Naive
from tests.pick.problems import LINK, QUICK, RECEIVED, SENT

SPREAD = np.column_stack([np.linspace(-3, 3, 12), (1 + 0.5j) * np.sin(np.linspace(-6, 6, 12))])


@pytest.fixture(scope="module")
def result():
    return cp.pick(LINK, taps=2, **QUICK)


def errors(result, eta, seed, steps=None):
    naive = Naive.of(result.network, result.data.train)
    return naive.descend(result.starts([seed])[0], eta, steps or result.steps)[1]


def test_the_safe_rate_lasts_ten_times_the_steps_and_has_its_margin(result):
    def rises(eta, seed):
        return (np.diff(errors(result, eta, seed, 600)) > 0).any()

    assert result.safe_steps == 600 and result.eta_guaranteed < result.eta_safe
    assert not any(rises(result.eta_safe, seed) for seed in range(10**6, 10**6 + 12))
    above = result.as_dict()["eta_rose"]
    assert 1.2 * result.eta_safe < above < 1.5 * result.eta_safe
    assert any(rises(above, seed) for seed in [*result.found.pilot.seeds, *result.seeds])


def test_a_start_that_rose_before_ends_a_long_trial_alone(result):
    pilot = result.found.pilot
    sweep = pilot.setting.sweep.model_copy(update={"stop": ["rise"]})
    meter, rate = Meter(Local(threads=1), cp.Progress(), 0), max(pilot.runs)
    suspect = pilot.runs[rate].dropna(subset="first_rise")["seed"].iloc[-1]
    trials = Trials(replace(pilot.setting, sweep=sweep), pilot.seeds, meter, suspects=[suspect])
    assert not trials.passes(rate) and trials.runs[rate]["seed"].tolist() == [suspect]
    assert trials.passes(result.eta_safe)
    assert trials.runs[result.eta_safe]["seed"].tolist() == list(pilot.seeds)


def test_a_rate_that_is_safe_for_the_steps_alone_is_not_recommended():
    x = np.linspace(-3, 3, 24)
    result = cp.pick(x, np.sin(2 * x), hidden=3, steps=100, threads=1)
    assert result.train(eta=result.found.edge).table["monotone"].mean() > 0.8
    assert result.train(1000, eta=result.found.edge).table["monotone"].mean() < 0.5
    assert result.train(1000, seeds=range(5000, 5400)).table["monotone"].mean() >= 0.95


def test_it_counts_the_runs_that_are_proved_to_their_end(result):
    assert result.runs_proved == (result.train(600).table["proved_steps"] == 600).sum() > 0
    exact = cp.pick(SENT, 2 * SENT, hidden=0, steps=60, starts=8)  # it ends in rounding error
    assert exact.eta_safe and exact.runs_proved == 0


def test_training_goes_on_from_the_result(result):
    runs = result.train(7)
    assert len(runs) == len(runs.models) == 64
    assert runs.table["error_end"][5] == pytest.approx(errors(result, result.eta_safe, 5, 7)[-1])
    more = result.train(3, weights=runs.models[5].weights)
    assert more.table["error_end"][0] == pytest.approx(errors(result, result.eta_safe, 5, 10)[-1])


def test_all_rows_are_scaled_as_the_training_rows_and_take_a_lower_rate():
    result = cp.pick(LINK, taps=2, max_rows=40, **QUICK)
    inputs = result.data.input_scaling.apply(np.column_stack([SENT[1:], SENT[:-1]]))
    rows = cp.Dataset(inputs, result.data.target_scaling.apply(RECEIVED[1:, None]))
    naive = Naive.of(result.network, rows)
    weights = naive.descend(result.starts([2])[0], result.eta * 32 / 79, 5)[0][-1]
    np.testing.assert_allclose(result.train(5, seeds=[2], all_rows=True).weights[0], weights)
    assert result.train(600, all_rows=True).table["monotone"].mean() >= 0.95
    before, after = (naive.error_and_gradient(x.weights)[0] for x in (result.model, result.refit()))
    assert after < before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seeds": [1], "weights": [0.0]}, "both given"),
        ({"eta": -1}, "above 0"),
        ({"steps": 1.5}, "steps"),
        ({"seeds": 3}, "Give a list"),
    ],
)
def test_bad_further_training_is_refused(result, options, message):
    with pytest.raises(cp.InputError, match=message):
        result.train(**options)


def test_it_shows_and_plots_its_rates(result):
    assert f"η = {result.eta_safe}" in repr(result) and len(repr(result).splitlines()) < 16
    assert f"<td>{result.eta_safe}</td>" in result._repr_html_()
    lines = [line.get_xdata()[0] for line in result.plot().axes[0].lines[-2:]]
    assert lines == [result.eta_safe, result.eta_fastest]


def test_the_fastest_rate_ends_lowest(result):
    def median(eta):
        return np.median([errors(result, eta, seed)[-1] for seed in range(9)])

    assert median(result.eta_fastest) < min(median(result.eta_fastest * k) for k in (0.5, 2))


def test_other_starts_agree(result):
    other = cp.pick(LINK, taps=2, first_seed=1000, **QUICK)
    seeds = [set(t.seeds) for r in (result, other) for t in (r.found.pilot, r.found.test)]
    assert len(set.union(*seeds)) == sum(map(len, seeds))
    assert 0.8 <= other.eta_safe / result.eta_safe <= 1.25


@pytest.mark.parametrize("starts", [8, 64, 1000])
def test_the_attempts_together_keep_the_confidence(starts):
    def risk(share):
        return sum(binom.pmf(0, n, 1 - share) for n in attempts(starts))

    assert risk(share_assured(starts)) <= 0.05 < risk(share_assured(starts) + 0.001)


def test_a_test_that_fails_at_once_is_repeated_on_new_starts():
    options = {"hidden": 1, "init": 6.0, "steps": 3, "starts": 200, "threads": 1}
    result = cp.pick(SPREAD, **options)
    seeds = result.seeds
    assert (seeds.start, len(seeds)) in [(200, 300), (500, 400)]
    assert result.eta_safe > 5 * result.eta_guaranteed
    assert all((np.diff(errors(result, result.eta_safe, seed)) < 0).all() for seed in seeds[:50])


def test_the_converted_rate_takes_the_same_step_on_the_mean_loss(result):
    setting = result.job.setting
    naive, (start,) = Naive.of(setting.network, setting.data.train), setting.starts([0])

    def loss(weights):
        return np.mean(abs(naive.forward(weights)[0] - setting.data.train.targets) ** 2)

    nudge = 1e-6 * np.eye(len(start))[0]
    slope = (loss(start + nudge) - loss(start - nudge)) / 2e-6
    step = result.eta_safe * naive.error_and_gradient(start)[1][0].real
    assert result.torch_rate(result.eta_safe) * slope == pytest.approx(step, rel=1e-6)


def test_the_linear_baselines(result):
    def decibels(outputs, targets):
        return 10 * np.log10(np.sum(abs(outputs - targets) ** 2) / np.sum(abs(targets) ** 2))

    taps, targets = np.column_stack([SENT[1:], SENT[:-1]]), RECEIVED[1:]
    plain = decibels(taps @ np.linalg.pinv(taps) @ targets, targets)
    assert result.plain_linear == pytest.approx((plain, 2 / np.linalg.norm(taps, 2) ** 2))
    ones = np.column_stack([taps, np.ones(79)])
    fitted = ones[63:] @ np.linalg.pinv(ones[:63]) @ targets[:63]
    assert result.scores["linear"].held_out == pytest.approx(decibels(fitted, targets[63:]))
    constant = decibels(targets[:63].mean(), targets[63:])
    assert result.scores["constant"].held_out == pytest.approx(constant)


def test_a_memory_polynomial_fits_its_own_kind_of_signal(result):
    assert result.scores["polynomial"].held_out < -200 < result.scores["linear"].held_out


def test_the_study_file_of_a_data_frame_repeats_the_numbers(tmp_path):
    frame = pd.DataFrame({"kind": np.where(abs(SENT) > 0.7, "2", "10"), "z": SENT})
    options = {"target": "kind", "labels": True, "max_rows": 50, "seed": 3}
    result = cp.pick(frame, tmp_path / "out", **options, **QUICK)
    again = cp.run_study(tmp_path / "out" / "study.toml", threads=1)
    assert again.ok
    assert again.findings[0].monotone_up_to == result.eta_safe
    assert again.findings[0].fastest.eta == result.eta_fastest
    pd.testing.assert_frame_equal(again.summary[result.summary.columns], result.summary)
    assert "η is too large for all 80 rows" in (tmp_path / "out" / "report.md").read_text("utf-8")


def effort(rows, inputs, **given):
    samples = Samples(np.broadcast_to(1j, (rows, inputs)), np.broadcast_to(1j, (rows, 1)), (), ())
    options = PickOptions(**given)
    network = network_for(samples, options, is_complex=True)
    chosen = settled(options, samples, network, cp.Training())
    used = (chosen.max_rows or rows) * (1 - chosen.held_out)
    return chosen, used * chosen.steps * step_cost(network, cp.Training())


@pytest.mark.parametrize(
    ("rows", "inputs", "hidden"), [(10**7, 5, 8), (10**5, 300, 8), (351, 17, 1000), (9000, 5, 8)]
)
def test_the_effort_is_bounded(rows, inputs, hidden):
    assert BUDGET / 3 < effort(rows, inputs, hidden=hidden)[1] <= BUDGET


def test_what_is_asked_for_is_done():
    chosen, _ = effort(10**6, 5, max_rows=10**6, steps=7, held_out=0.0)
    assert (chosen.max_rows, chosen.steps, chosen.held_out) == (None, 7, 0)
    assert effort(351, 17, hidden=20_000, steps=1)[0].steps == 1
    with pytest.raises(cp.InputError, match=r"380,001 weights .* set steps"):
        effort(351, 17, hidden=20_000)
