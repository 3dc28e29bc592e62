"""Print the tables of the speed page. It needs Linux, to pin threads, and a quiet machine.

python -m benchmarks [--write] [TABLE ...]
"""

import argparse
import os
import platform
import re
import subprocess
import sys
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

from benchmarks import instructions
from benchmarks.timing import CORES, Table, cores, markdown

PAGE = Path(__file__).parent.parent / "docs" / "development" / "speed.md"


def machine() -> Table:
    from benchmarks.training import unit_costs

    details = dict(re.findall(r"^(.*?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    processor = (
        f"{details.get('model name', platform.machine())}, family {details.get('cpu family')}"
    )
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numba", "jax", "torch"))
    add, tanh = unit_costs()
    return [
        [
            "Machine",
            f"{processor}; {len(CORES)} cores; {instructions.name()}",
        ],
        ["Software", f"Python {platform.python_version()}, {libraries}"],
        ["Peak of one core", f"{1e-9 / add:.1f} G multiply-adds/s, or {1e-9 / tanh:.1f} G tanh/s"],
    ]


def on_avx2(name: str) -> Table:
    """In a new process, since the libraries choose their instructions as they start."""
    printed = subprocess.run(
        [sys.executable, "-m", "benchmarks", name],
        env=os.environ | instructions.only_avx2(),
        stdout=subprocess.PIPE,
        encoding="utf-8",
        check=True,
    ).stdout
    header, _, *rows = (row.split(" | ") for row in re.findall(r"^\| (.*) \|$", printed, re.M))
    return [header, *rows]


def named(table: Table) -> Table:
    """With the instruction set beside each row's figures."""
    header, *rows = table
    return [[*header, "Instructions"], *([*row, instructions.name()] for row in rows)]


def tables() -> dict[str, Callable[[], Table]]:
    from benchmarks import commands, drawn, edges, training, workloads

    against = training.against_peers
    return {
        "machine": machine,
        "headline": lambda: named(against(workloads.HEADLINE, compiled=True, floors=True)),
        "headline-avx2": lambda: on_avx2("headline"),
        "methods": lambda: named(against(workloads.METHODS)),
        "shapes": lambda: named(against(workloads.SHAPES, floors=True)),
        "shapes-avx2": lambda: on_avx2("shapes"),
        "counts": lambda: named(against(workloads.COUNTS, floors=True)),
        "activations": lambda: named(against(workloads.ACTIVATIONS)),
        "trainings": lambda: named(against(workloads.TRAININGS, floors=True)),
        "drawn": lambda: named(training.on_drawn(int(os.getenv("SEED", "7")))),
        "weakest": lambda: named(against(drawn.weakest())),
        "threads": lambda: named(training.threads()),
        "edges": lambda: named(edges.edges()),
        "commands": lambda: named(commands.commands()),
    }


def main() -> None:
    os.environ["XLA_FLAGS"] = f"{os.getenv('XLA_FLAGS', '')} --xla_cpu_multi_thread_eigen=false"
    with cores(1):  # before the peers are imported, so that their threads are pinned too
        known = tables()
        parser = argparse.ArgumentParser(description=__doc__)
        parser.add_argument("--write", action="store_true", help="put the tables into the page")
        parser.add_argument("names", nargs="*", metavar="TABLE", help=", ".join(known))
        options = parser.parse_args()
        if unknown := set(options.names) - set(known):
            parser.error(f"there is no table {unknown.pop()}")
        for name in options.names or known:
            began, text = time.monotonic(), markdown(known[name]())
            print(f"{name}, after {time.monotonic() - began:.0f} s\n\n{text}", flush=True)
            if options.write:
                head, mark, rest = PAGE.read_text("utf-8").partition(f"<!-- {name} -->\n\n")
                PAGE.write_text(head + mark + text + re.sub(r"\A(\|.*\n)+", "", rest), "utf-8")


main()
