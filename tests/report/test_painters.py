"""Figures are the same whoever draws them, and whatever becomes of a painter."""

import os
import subprocess
import sys

import numpy as np
import pytest

from convproof.report.formats import canvas
from convproof.report.study import paint

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="painters fork")


def figure(painter=paint.rate_map, label="η"):
    values = np.array([0.1, 1.0]), np.array([[0, 1], [2, 6]]), label
    return canvas.later("map", "", (4, 3), painter, *values)


def test_painters_give_the_same_bytes_and_an_order_that_fails_is_drawn_here():
    def unknown_to_them(*values):
        paint.rate_map(*values)

    labels = "η", "another", "a third"
    with canvas.PAINTERS.hired(2):
        ordered = [figure(label=label) for label in labels]
        theirs = [each.images() for each in ordered]
        failed = figure(unknown_to_them).images()
    ours = [figure(label=label).images() for label in labels]
    assert [made[:2] for made in theirs] == [made[:2] for made in ours]
    assert len({made.png for made in theirs}) == 3
    assert not any(made.drawing for made in theirs)
    assert failed.drawing and failed[:2] == ours[0][:2]


@pytest.mark.parametrize("program", ["no such program", "false"])
def test_painters_that_never_start_or_die_are_not_missed(program, monkeypatch):
    monkeypatch.setattr(sys, "executable", program)
    with canvas.PAINTERS.hired(1):
        assert figure().images().png.startswith(b"\x89PNG")


def test_the_jobs_import_only_what_they_use():
    program = (
        "import sys, convproof as cp\n"
        "cp.check('zhang2009-stated')\n"
        "assert not {'numba', 'pandas', 'scipy', 'sympy.physics'} & {*sys.modules}\n"
        "cp.run_study, cp.certify, cp.pick\n"
        "import convproof.report.certify.compose\n"
        "assert 'matplotlib' not in sys.modules\n"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
