"""The kernels of a processor with narrower vectors than this one may have, and Arm's code."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
from llvmlite import binding

import convproof as cp
from tests.layouts import assert_layouts_agree
from tests.naive import Naive
from tests.problems import random_data

ARM = "aarch64-unknown-linux-gnu"


def check():
    from convproof.engine.simd import cache, underflow, vectors

    assert vectors.WIDTH == 4
    underflow.IS_X86 = False  # its instructions would not compile for Arm
    net = cp.Network((9, 11, 1), "real", bias=True)
    data, (start,) = random_data(net, 103), net.initial_weights([0])
    path, _, _ = Naive.of(net, data).descend(start, 0.002, 5)
    runs = assert_layouts_agree(net, data, cp.Training(), eta=0.002, weights=[start], steps=5)
    np.testing.assert_allclose(runs.weights[0], path[-1], rtol=0, atol=1e-13)

    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    machine = binding.Target.from_triple(ARM).create_target_machine(features="+neon", opt=1)
    assert len(cache._LOADED) == 4
    for kernel in cache._LOADED.values():
        module = binding.parse_assembly(kernel.inspect_llvm(kernel.signatures[0]))
        module.triple, module.data_layout = ARM, str(machine.target_data)
        assert re.search(r"f(mla|mul)\tv", machine.emit_assembly(module))


def test_four_lanes_agree_with_the_naive_trainer_and_compile_for_arm(tmp_path):
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    subprocess.run(
        [sys.executable, "-c", "from tests.engine.test_processors import check; check()"],
        env=os.environ | generic | {"CONVPROOF_CACHE": str(tmp_path)},
        cwd=Path(__file__).parents[2],
        check=True,
    )
