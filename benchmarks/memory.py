"""The peak memory of `convproof run` on ten million tiny runs, and of `convproof report` on them.

    python -m benchmarks.memory [RUNS]

Each command runs in a fresh process, and writes every file, runs.csv included. That takes about
6 GB of temporary disk. The exit code is 1 if a peak is past 2 GB.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

LIMIT = 2e9
STUDY = """
[data]
builtin = "xor"

[network]
hidden = [1]

[sweep]
eta = {{ from = 0.01, to = {top}, count = {rates} }}
seeds = {seeds}
steps = 10
"""


def measure(*arguments: str | Path) -> tuple[float, float]:
    """The peak resident bytes and the processor seconds of one command."""
    command = [sys.executable, "-m", "convproof", *arguments]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"convproof {arguments[0]} failed")
    unit = 1 if sys.platform == "darwin" else 1024
    return usage.ru_maxrss * unit, usage.ru_utime + usage.ru_stime


def main() -> None:
    runs, worst = int(sys.argv[1]) if sys.argv[1:] else 10_000_000, 0.0
    print("command    rates       seeds  peak MB  CPU seconds  store MB")
    for rates in (100, 1):
        with tempfile.TemporaryDirectory() as folder:
            study, out, seeds = Path(folder, "tiny.toml"), Path(folder, "out"), runs // rates
            study.write_text(STUDY.format(top=3.0 if rates > 1 else 0.01, rates=rates, seeds=seeds))
            for arguments in (("run", study, "--out", out), ("report", out)):
                peak, seconds = measure(*arguments)
                stored = sum(path.stat().st_size for path in out.rglob("*.parquet"))
                print(
                    f"{arguments[0]:7} {rates:8,} {seeds:11,} {peak / 1e6:8.0f} {seconds:12.0f} "
                    f"{stored / 1e6:9.0f}",
                    flush=True,
                )
                worst = max(worst, peak)
    sys.exit(int(worst > LIMIT))


if __name__ == "__main__":
    main()
