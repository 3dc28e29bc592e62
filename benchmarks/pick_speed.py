"""Time `convproof pick`, from the command to its report, on generated files.

    python benchmarks/pick_speed.py [CASE ...]

The first case also compiles, if the kernel cache is cold.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

# Rows, complex inputs and options.
CASES = {
    "table": (351, 17, []),
    "signal": (7_680, 1, ["--taps", "5"]),
    "long": (1_000_000, 1, ["--taps", "5"]),
    "wide": (351, 17, ["--hidden", "1000"]),
}


def write(path, rows, inputs):
    x = np.random.default_rng(0).normal(size=(rows, 2 * inputs)).view(complex) / 3
    target = x[:, 0] * (1 - 0.3 * abs(x[:, -1]) ** 2) + 0.2 * np.roll(x[:, 0], 1)
    np.savetxt(path, np.column_stack([x, target]).view(float), fmt="%.8g", delimiter=",")


def main():
    print("case         rows  seconds  CPU seconds")
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or CASES:
            rows, inputs, options = CASES[name]
            write(Path(folder, "data.csv"), rows, inputs)
            command = [sys.executable, "-m", "convproof", "pick", "data.csv", "--pairs", *options]
            start, before = time.perf_counter(), sum(os.times()[2:4])
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
            seconds, cpu = time.perf_counter() - start, sum(os.times()[2:4]) - before
            print(f"{name:7} {rows:9,} {seconds:8.1f} {cpu:12.1f}")


if __name__ == "__main__":
    main()
