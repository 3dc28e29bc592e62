"""The shipped theorems are files like any other, and only they count as proved."""

import re
import shutil
import tomllib
from dataclasses import replace
from pathlib import Path

import pytest

import convproof as cp
from convproof import catalog
from convproof.theory import ladder
from convproof.theory.claims import reader
from convproof.theory.claims.reader import proved_theorems, read_claim
from tests.problems import XOR, XOR_NET
from tests.proof.search.scripts import run_script
from tests.theory.problems import xor

ROOT = Path(__file__).parents[2]
PROVED = {theorem.name: theorem for theorem in proved_theorems()}
STUDY = """claims = {claims}
data = {{ builtin = "xor" }}
network = {{ hidden = [3] }}
method = {method}
sweep = {{ eta = [0.001, 0.01, 1.5], seeds = 3, steps = 12 }}
"""


def table(name):
    return tomllib.loads(catalog.shipped("theorems")[name].read_text("utf-8"))


def rungs(folder, claims, method="{}"):
    (folder / "study.toml").write_text(STUDY.format(claims=claims, method=method))
    return {rung.key: rung for rung in cp.run_study(folder / "study.toml").findings[0].rungs}


@pytest.mark.parametrize("name", PROVED)
def test_a_proved_theorem_survives_the_search_and_names_its_proof(name):
    result = cp.check(name, trials=2000)
    assert result and all(0 < finding.closest <= 1 + 1e-9 for finding in result.findings)
    page, _, anchor = PROVED[name].proof.partition("#")
    headings = re.findall("^#+ (.*)", (ROOT / page).read_text("utf-8"), re.MULTILINE)
    assert anchor in [re.sub(r"[^\w -]", "", x).lower().replace(" ", "-") for x in headings]


@pytest.mark.parametrize(
    ("name", "form", "formula"),
    [
        ("deep", "curvature", "0.9*Lambda_F"),
        ("deep", "gain", "1.1*gain"),
        ("penalty-conjugate", "curvature", "Lambda_F/2"),
        ("momentum", "descent", "1.1*c_d"),
        ("momentum", "stretch", "0.9*C_d"),
        ("armijo", "armijo", "2*mu1"),
        ("armijo_rate", "floor", "eta"),
        ("safe_step", "floor", "1.1*least"),
    ],
)
def test_a_false_twin_is_refuted_and_its_script_agrees(name, form, formula, tmp_path):
    result = cp.check(table(name) | {"concludes": [{form: formula}]}, trials=8000, out=tmp_path)
    assert not result
    assert run_script(result.script.read_text("utf-8"))[0] == 0


def test_a_copy_with_a_proof_is_only_a_claim(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("sharp.toml", "sharp"):
        shutil.copy(catalog.shipped("theorems")["sharp"], name)
    assert not read_claim("sharp.toml").proof and not read_claim(table("sharp")).proof
    assert {*reader._proved_scopes.__wrapped__()} == {*PROVED}
    assert reader._proved.__wrapped__("sharp").proof
    found = rungs(tmp_path, ["sharp.toml"])
    assert (found["sharp"].proved, found["claim_sharp"].proved) == (True, False)


@pytest.mark.parametrize("name", catalog.shipped("methods"))
def test_no_theorem_on_a_method_is_left_out_for_it(name):
    method = cp.Training(name).method
    covering = {x for x, theorem in PROVED.items() if theorem.scope.options(method) is not None}
    assert covering <= {theorem.name for theorem in proved_theorems(method)} < {*PROVED}


def test_free_options_take_a_studys_values_and_a_column_judges_every_run(tmp_path):
    text = catalog.shipped("theorems")["momentum"].read_text("utf-8")
    (tmp_path / "twin.toml").write_text(text.replace('"C_d"', '"1 + tau/2"'), "utf-8")
    method = '{ name = "momentum", tau = 0.25, penalty = 0.01 }'
    found = rungs(tmp_path, ["momentum", "twin.toml"], method)
    ours, claim = found["momentum"], found["claim_momentum"]
    assert (claim.title, claim.covered, claim.eta) == (ours.title, 6, pytest.approx(ours.eta))
    assert (claim.broken, claim.undecided) == ([], 0)
    assert [(x.conclusion, x.confirmed) for x in found["claim_twin"].broken] == [
        ("direction length", True)
    ]
    searched = cp.check("momentum", tmp_path / "study.toml", trials=200).claim.training
    assert str(searched) == "momentum (tau = 0.25, penalty = 0.01)"
    assert cp.check("penalty", XOR_NET, XOR, trials=200).claim.training.decay == 0.1


def ship(monkeypatch, **changes):
    theorem = replace(read_claim(table("sharp") | changes), name="new")
    monkeypatch.setattr(ladder, "proved_theorems", lambda _: [theorem])


def test_a_new_file_is_a_rung_and_what_no_column_shows_is_sampled(tmp_path, monkeypatch):
    ship(monkeypatch, when="eta < 1/Lambda_F", lemmas={"true": "dE <= 0", "false": "H2 <= 0"})
    (new,) = rungs(tmp_path, []).values()
    assert (new.key, new.proved, new.covered) == ("new", True, 6) and "tested on" in new.title
    assert [(x.conclusion, x.confirmed) for x in new.broken] == [("lemma false", True)]


@pytest.mark.parametrize(
    "when", ["eta < 1/Lambda_F**2", "eta < 1/Q", "1e-3 < eta", "eta < 1 and eta < 2", "eta*Q < 1"]
)
def test_a_bound_that_cannot_be_rounded_safely_gives_no_rate(monkeypatch, when):
    ship(monkeypatch, when=when)
    with pytest.raises((ValueError, KeyError)):
        ladder.ladder(xor(), cp.Training())[0].worst_eta(1)


def test_a_file_of_format_1_keeps_every_name_that_was_free():
    own = dict.fromkeys(["Lambda_F", "gain", "c_d", "t", "m2abs"], 2)
    claim = read_claim({"uses": "sharp", "when": f"eta < {'*'.join(own)}", "constants": own})
    assert claim.when[0].right == 32


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"uses": ["deep", "sharp"]}, "derives .* twice"),
        ({"uses": "steepest"}, "needs Lambda_F"),
        ({"uses": ["deep", "momentum"]}, "needs the option tau"),
        ({"concludes": [{"gains": "1"}]}, "Did you mean 'gain'"),
        ({"concludes": [{"gain": "1"}, {"gain": "2"}]}, "has gain twice"),
        ({"concludes": [{}]}, "concludes is empty"),
        ({"example": {"tau": 0.1}}, r"\[example\] tau"),
        ({"example": {"penalty": -1}}, "penalty"),
        ({"method": {"tau": "any"}}, "tau"),
        ({"format": 1}, "format = 2"),
    ],
)
def test_a_malformed_file_is_refused(changes, message):
    with pytest.raises(cp.InputError, match=message):
        read_claim(table("sharp") | changes)
