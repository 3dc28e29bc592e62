"""Time `read_dataset` on complex CSV files, and measure its peak memory.

    python benchmarks/reading.py [ROWS ...]

Each file has two complex inputs and a target at full precision, and is read in a fresh process.
The times include the imports. Memory is the growth of the peak resident size during the read.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

SPELLINGS = {
    "MATLAB": ("z1,z2,d", ",", "{!r}{:+}i"),
    "pandas": ("z1,z2,d", ",", "({!r}{:+}j)"),
    "pairs": ("z1_re,z1_im,z2_re,z2_im,d_re,d_im", ",", "{!r},{!r}"),
    "Julia": ("z1\tz2\td", "\t", "{!r} + {!r}im"),
}
READ = """
import resource, sys, time
start = time.perf_counter()
from convproof.data.source import read_dataset
def peak():
    size = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return size / (1e6 if sys.platform == "darwin" else 1e3)
before = peak()
data = read_dataset(sys.argv[1])
print(time.perf_counter() - start, time.process_time(), peak() - before, data.inputs[-1, 0])
"""


def write(path, rows, header, separator, cell):
    """Write the file a piece at a time, and return the first value of its last row."""
    random = np.random.default_rng(0)
    line = separator.join([cell] * 3) + "\n"
    with path.open("w") as file:
        file.write(header + "\n")
        for done in range(0, rows, 1000):
            parts = random.normal(size=(min(1000, rows - done), 6)).tolist()
            file.writelines(line.format(*row) for row in parts)
    return complex(*parts[-1][:2])


def main():
    print("spelling       rows  file MB  seconds  CPU seconds  memory MB")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "data.csv"
        for name, spelling in SPELLINGS.items():
            for rows in map(int, sys.argv[1:] or (250_000, 1_000_000)):
                last = write(path, rows, *spelling)
                output = subprocess.check_output([sys.executable, "-c", READ, path], text=True)
                *figures, value = output.split()
                seconds, cpu, memory = map(float, figures)
                assert complex(value) == last
                size = path.stat().st_size / 1e6
                print(f"{name:8} {rows:10,} {size:8.0f} {seconds:8.2f} {cpu:12.2f} {memory:10.0f}")


if __name__ == "__main__":
    main()
