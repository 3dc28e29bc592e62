"""Each case is a new process, on a kernel so small that it compiles at once."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

PROGRAM = """
import sys, numba, convproof as cp
from convproof.engine.simd import cache

class Loud(cp.Progress):
    def say(self, message):
        print("compiling")

kernel = cache.load(f"def entry(x):\\n    return x + {sys.argv[1]}\\n", (numba.int64,), {}, Loud())
print(kernel(1), "hit" if kernel.stats.cache_hits else "miss")
if kernel.stats.cache_hits:
    assert "numba.np.arraymath" not in sys.modules  # the compiler is left alone
"""


def load(folder, number=1):
    environment = {**os.environ, "CONVPROOF_CACHE": str(folder)}
    command = [sys.executable, "-c", PROGRAM, str(number)]
    return subprocess.run(
        command, env=environment, capture_output=True, text=True, check=True
    ).stdout.split()


def test_a_second_process_finds_the_kernel(tmp_path):
    assert load(tmp_path) == ["compiling", "2", "miss"]
    assert load(tmp_path) == ["2", "hit"]
    assert load(tmp_path, 2) == ["compiling", "3", "miss"]


def one_wrong_byte(content):
    """In the machine code, which Numba loads as it is."""
    place = content.index(b"\x7fELF" if sys.platform == "linux" else b"entry") + 100
    return content[:place] + bytes([content[place] ^ 0xFF]) + content[place + 1 :]


@pytest.mark.parametrize(
    ("suffix", "damage"), [("nbc", one_wrong_byte), ("nbi", lambda content: content[:20])]
)
def test_a_damaged_kernel_is_compiled_again_and_kept(suffix, damage, tmp_path, monkeypatch):
    if suffix == "nbi":
        monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "elsewhere"))
    load(tmp_path)
    (path,) = tmp_path.glob(f"**/*.{suffix}")
    path.write_bytes(damage(path.read_bytes()))
    assert load(tmp_path) == ["compiling", "2", "miss"]
    assert load(tmp_path) == ["2", "hit"]


def test_works_where_nothing_can_be_written(tmp_path):
    (tmp_path / "file").touch()
    assert load(tmp_path / "file" / "cache") == ["compiling", "2", "miss"]


def test_of_two_processes_that_need_one_kernel_only_one_compiles(tmp_path):
    with ThreadPoolExecutor() as pool:
        both = sorted(pool.map(load, [tmp_path] * 2))
    assert both == [["2", "hit"], ["compiling", "2", "miss"]]
