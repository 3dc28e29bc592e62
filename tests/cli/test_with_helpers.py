"""What a command finds and writes is the same with helpers and without."""

import os
from concurrent.futures import wait

import pytest

import convproof as cp
from convproof.api import judge
from tests.shell import convproof
from tests.studies import SMALL, write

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


@pytest.mark.parametrize("command", ["run", "check"])
def test_a_command_writes_the_same_files(command, tmp_path):
    arguments = {
        "run": [write(tmp_path, SMALL + "[grid]\ninit = [0.1, 0.3, 1]")],
        "check": [write(tmp_path, CLAIM, "mine.toml"), "--trials", 300],
    }[command]
    written = []
    for helpers in (False, True):
        out = tmp_path / str(helpers)
        assert convproof(command, *arguments, "--out", out, helpers=helpers).code < 2
        written.append(
            [x.read_bytes() for x in sorted([*out.glob("report.*"), *out.glob("fig*/*")])]
        )
    assert written[0] and written[0] == written[1]
