"""A claim's findings are the same whoever searches its statements."""

import os
from concurrent.futures import wait

import pytest

import convproof as cp
from convproof.api import judge

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="helpers fork")

CLAIM = """
format = 2
uses = ["sharp"]
when = "eta < 2/Lambda_F"
concludes = "monotone"
lemmas = { false = "E_next <= 0.9*E", true = "E_next <= E + eta*grad2" }
"""
STUDY = {
    "data": {"builtin": "channel", "samples": 40},
    "network": {"hidden": 2},
    "sweep": {"eta": [0.1], "seeds": 1},
}


def test_a_helper_hands_back_what_survives_as_it_would_be_found_here(tmp_path, monkeypatch):
    (claim := tmp_path / "mine.toml").write_text(CLAIM)
    alone, searched = cp.check(claim, STUDY, trials=300), []
    order, hunt = judge.SEARCHERS.order, judge.hunt

    def finished(*arguments):
        claim.write_text("edited since it was read")
        wait([theirs := order(*arguments)])
        return theirs

    def counted(claim, statement, *arguments, **options):
        searched.append(claim.statements.index(statement))
        return hunt(claim, statement, *arguments, **options)

    monkeypatch.setattr(judge.SEARCHERS, "order", finished)
    monkeypatch.setattr(judge, "hunt", counted)
    with judge.SEARCHERS.hired(1):
        helped = cp.check(claim, STUDY, trials=300)
    assert searched == [0, 1]
    assert [bool(finding.counterexample) for finding in helped.findings] == [False, True, False]
    assert helped.as_dict() == alone.as_dict()
