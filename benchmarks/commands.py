"""Whole commands, from the shell, on two cores."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.timing import Table, cores, duration, seconds

STUDIES = Path(__file__).parent.parent / "studies"
XOR = str(STUDIES / "xor.toml")
COMMANDS = [
    ["--help"],
    ["run", XOR],
    ["bound", XOR, "--c2", "1"],
    ["edges", XOR],
    ["certify", XOR, "--eta", "0.1", "--seed", "0"],
    ["check", str(STUDIES / "claims" / "wrong-c4.toml")],
]


def _call(arguments: list[str], cache: str) -> None:
    """In an empty folder, so that no stored result is used."""
    with tempfile.TemporaryDirectory() as folder:
        ended = subprocess.run(
            [sys.executable, "-m", "convproof", *arguments],
            cwd=folder,
            env=os.environ | {"CONVPROOF_CACHE": cache},
            capture_output=True,
            text=True,
        )
    if ended.returncode not in (0, 1) or "Traceback" in ended.stderr:
        raise RuntimeError(ended.stderr)


def commands() -> Table:
    table = [["Command", "Empty kernel cache", "Warm cache"]]
    with cores(2):
        for arguments in COMMANDS:
            with tempfile.TemporaryDirectory() as cache:
                cold, *warm = (seconds(partial(_call, arguments, cache)) for _ in range(4))
            shown = " ".join(arguments).replace(f"{STUDIES.parent}{os.sep}", "")
            table.append([f"`{shown}`", duration(cold), duration(min(warm))])
    return table
