"""Each case is a new process, on a kernel so small that it compiles at once."""

import os
import subprocess
import sys

PROGRAM = """
import sys, numba, convproof as cp
from convproof.engine import cache

class Loud(cp.Progress):
    def say(self, message):
        print("compiling")

kernel = cache.load(f"def entry(x):\\n    return x + {sys.argv[1]}\\n", (numba.int64,), {}, Loud())
print(kernel(1), "hit" if kernel.stats.cache_hits else "miss")
"""


def load(folder, number=1):
    environment = {**os.environ, "CONVPROOF_CACHE": str(folder)}
    command = [sys.executable, "-c", PROGRAM, str(number)]
    return subprocess.run(
        command, env=environment, capture_output=True, text=True, check=True
    ).stdout.split()


def test_a_second_process_finds_the_kernel_and_survives_damage(tmp_path):
    assert load(tmp_path) == ["compiling", "2", "miss"]
    assert load(tmp_path) == ["2", "hit"]
    assert load(tmp_path, 2) == ["compiling", "3", "miss"]
    for path in tmp_path.glob("**/*.nbc"):
        path.write_bytes(path.read_bytes()[:100])
    assert load(tmp_path)[-2:] == ["2", "miss"]


def test_works_where_nothing_can_be_written(tmp_path):
    (tmp_path / "file").touch()
    assert load(tmp_path / "file" / "cache") == ["compiling", "2", "miss"]
