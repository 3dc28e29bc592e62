"""A helper compiles a kernel into the cache, and is not missed where it cannot."""

import os
import sys

import numba
import pytest

from convproof.base.helpers import COMPILERS
from convproof.base.progress import SILENT
from convproof.engine.simd import cache

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="helpers fork")


def two_kernels(monkeypatch, folder):
    """Whether each was read from the cache, and not compiled here."""
    monkeypatch.setenv("CONVPROOF_CACHE", str(folder))
    monkeypatch.setattr(cache, "_LOADED", {})
    sources = (f"def entry(x):\n    return x + {number}\n" for number in (1, 2))
    with COMPILERS.hired(1):
        kernels = cache.load_all(dict.fromkeys(sources, (numba.int64,)), SILENT)
    assert [kernel(10) for kernel in kernels] == [11, 12]
    return [bool(kernel.stats.cache_hits) for kernel in kernels]


def test_of_two_new_kernels_a_helper_compiles_the_first(monkeypatch, tmp_path):
    assert two_kernels(monkeypatch, tmp_path) == [True, False]
    monkeypatch.setattr("subprocess.Popen", None)  # none is started for kernels that are stored
    assert two_kernels(monkeypatch, tmp_path) == [True, True]


@pytest.mark.parametrize("program", ["no such program", "false"])
def test_without_the_helper_both_are_compiled_here(program, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "executable", program)
    assert two_kernels(monkeypatch, tmp_path) == [False, False]
