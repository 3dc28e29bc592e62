import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import convproof as cp
from convproof.report.formats.document import Figure, Heading, Table
from convproof.report.study import scaling
from convproof.study.file.spec import parse_study
from convproof.study.findings.power_laws import families, fit

# With no hidden layer and a linear output, the bound and the edge are both 2/σ².
LINEAR = """
data = { builtin = "sine", samples = 5 }
network = { hidden = [], output_activation = "identity" }
sweep = { eta = { from = 1e-3, to = 10, count = 9 }, seeds = 2, steps = 30 }
"""


def findings(more):
    return cp.run_study(parse_study(LINEAR + more, "study.toml"), threads=1).findings


def test_a_linear_network_scales_as_its_closed_form():
    scales = "[0.5, 1, 1.5, 2, 3, 4, 8, 1000]"  # the last edge is below every rate
    found = findings(f"edge.precision = 1e-4\ngrid.input_scale = {scales}")
    blocks = scaling.blocks(found)
    (table,) = (block for block in blocks if isinstance(block, Table))
    assert table.rows == [
        ["deep bound", "-2.00", "×1.00", "8 settings"],
        ["observed edge", "-2.00", "×1.00", "7 settings"],
    ]
    assert [block.name for block in blocks if isinstance(block, Figure)] == ["scaling", "grid"]
    (said,) = scaling.sentences(found)
    assert "observed edge as input_scale^-2.00, to within a factor of 1." in said
    assert said.endswith("The edge is 1 times the deep bound.")


def test_a_bound_within_a_coarse_bracket_does_not_seem_to_be_broken():
    found = findings("grid.input_scale = [0.5, 0.7, 1, 1.3]")
    hidden = sum(f.edge_middle < f.rungs[-1].eta < f.edge[1] for f in found)
    (said,) = scaling.sentences(found)
    assert hidden == 1 and "The edge is 1." in said
    assert "In 1 other setting, the deep bound lies within the edge's bracket" in said


def test_methods_and_keys_that_are_no_sizes_are_fitted_apart():
    found = findings("""
        method = [{ name = "gradient-descent" }, { name = "momentum" }]
        grid = { bias = [false, true], tau = [0.1, 0.5] }
    """)
    assert [(f.label, list(f.keys), len(f.findings)) for f in families(found)] == [
        ("momentum, bias = False", ["tau"], 2),
        ("momentum, bias = True", ["tau"], 2),
    ]
    assert "known only to a factor of 3.2" in scaling.sentences(found)[0]
    exponent = families(found)[0].laws["momentum bound"].exponents["tau"]
    assert exponent == pytest.approx(np.log(1.1 / 1.5) / np.log(5))


def test_there_is_no_section_without_a_size_to_vary():
    assert scaling.blocks(findings("grid.bias = [false, true]")) == []
    assert isinstance(scaling.blocks(findings("grid.init = [0.1, 1]"))[0], Heading)


@given(st.floats(-3, 3), st.floats(-3, 3))
def test_a_planted_law_is_recovered(a, b):
    keys = pd.DataFrame({"M": [1, 2, 4] * 2, "Q": [3] * 3 + [50] * 3}, dtype=float)
    rates = 0.1 * keys["M"] ** a * keys["Q"] ** b
    law = fit(keys, rates)
    assert (*law.exponents.values(), law.misfit) == pytest.approx((a, b, 1), abs=1e-9)
    assert fit(keys, rates.where(keys["Q"] == 3)) is None
