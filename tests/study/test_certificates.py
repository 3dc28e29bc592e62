import math

import pandas as pd

import convproof as cp
from convproof.report.formats import markdown
from convproof.report.formats.document import Document
from convproof.report.study.answer import sentences
from convproof.report.study.certificates import certificate_blocks, certified_rung
from convproof.study.file.certificates import CertifySpec
from convproof.study.file.spec import parse_study
from convproof.study.findings.stored_proofs import certify_sample
from convproof.study.sweep.store import open_store

STUDY = """
[data]
builtin = "xor"
[network]
hidden = [3]
[sweep]
eta = { from = 0.05, to = 1, count = 40 }
seeds = [9, 3, 0, 1]
"""
SWEPT = pd.DataFrame({"eta": 0.1, "seed": [0, 1, 3, 9], "monotone": True})


def text(table):
    return markdown.render(Document("A study", certificate_blocks(table, 60)))


def test_the_sample_is_counted_by_rate_and_gives_the_rung():
    spec = CertifySpec(seeds=3, eta=[1.0, 0.1, 0.25], seconds=60)
    table = certify_sample(spec, parse_study(STUDY, "s.toml").setting(), SWEPT, open_store(None))
    counts = table[["eta", "runs", "proved", "refuted", "proved_share"]].to_numpy().tolist()
    assert counts == [[0.1, 3, 3, 0, 1], [0.25, 3, 3, 0, 1], [1.0, 3, 0, 3, 0]]
    assert table["observed"].tolist() == [3, pd.NA, pd.NA]
    assert table["rises_at"].notna().tolist() == [False, False, True]
    assert certified_rung(table).eta == 0.25
    partly = certified_rung(table.assign(proved=[3, 2, 0], proved_share=[1, 2 / 3, 0]))
    assert partly.standing.endswith("2 of 3 starts, and for all 3 at η = 0.1")
    assert math.isnan(certified_rung(table.tail(1)).eta)
    assert "| 0.1 | 100% | 3 | 0 | 0 | 0 | 3 |" in text(table)


def test_a_report_opens_with_what_was_certified():
    study = parse_study(STUDY + "\n[certify]\nseeds = 2\neta = [0.1, 1.0]", "s.toml")
    said = " ".join(sentences(cp.run_study(study, threads=1).findings[0]))
    assert "convergence at η = 0.1 are proved for all steps, for 2 of 2 starts." in said


def test_by_default_the_rates_span_the_sweep():
    setting = parse_study(STUDY, "s.toml").setting()
    rates = CertifySpec().rates(setting.rates)
    assert (len(rates), rates[0], rates[-1]) == (12, 0.05, 1)
    assert set(rates) < set(setting.rates)


def test_another_method_gets_no_number():
    setting = parse_study(STUDY + '[method]\nname = "momentum"', "s.toml").setting()
    table = certify_sample(CertifySpec(), setting, SWEPT, open_store(None))
    assert certified_rung(table).standing.startswith("not applicable: certificates cover gradient")
    assert "No run was certified" in text(table)
