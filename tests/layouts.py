"""The check that no arrangement of the lanes changes a bit of what a training gives."""

from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pandas as pd

import convproof as cp
from convproof.engine.simd import layouts, quickest
from convproof.engine.simd.load import Load
from convproof.engine.train import make_job


def assert_identical(one, other, rows=slice(None)):
    np.testing.assert_array_equal(one.weights[rows], other.weights)
    pd.testing.assert_frame_equal(
        one.table.iloc[rows].reset_index(drop=True), other.table, check_exact=True
    )


def assert_layouts_agree(net, data, training, **options):
    """In each arrangement that "auto" could take, and with every lane lent. Gives the runs."""
    job = make_job(net, data, training, steps=0, threads=1)
    offered = layouts.arrangements("auto", Load(net, job.training, len(job.fed.data)))
    lanes, found = offered[0], []
    for each in [replace(lanes, few=0), *offered[1:], *[replace(lanes, few=99)] * bool(lanes.few)]:
        with patch.object(quickest, "choose", lambda *_, each=each: each):
            found.append(cp.train(net, data, training, history=1, threads=1, **options))
        assert_identical(found[0], found[-1])
        pd.testing.assert_frame_equal(found[0].history, found[-1].history, check_exact=True)
    return found[0]
