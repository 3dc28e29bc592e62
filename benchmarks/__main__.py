"""Print the tables of the speed page. It needs Linux, to pin threads, and a quiet machine.

python -m benchmarks [--write] [--avx2] [TABLE ...]
"""

import argparse
import os
import platform
import re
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
        "methods": lambda: named(against(workloads.METHODS)),
        "shapes": lambda: named(against(workloads.SHAPES, floors=True)),
        "counts": lambda: named(against(workloads.COUNTS, floors=True)),
        "activations": lambda: named(against(workloads.ACTIVATIONS)),
        "trainings": lambda: named(against(workloads.TRAININGS, floors=True)),
        "drawn": lambda: named(training.on_drawn(int(os.getenv("SEED", "7")))),
        "weakest": lambda: named(against(drawn.weakest())),
        "threads": lambda: named(training.threads()),
        "edges": lambda: named(edges.edges()),
        "commands": lambda: named(commands.commands()),
    }


def _mark(name: str) -> str:
    """It stands above a table. Each instruction set has its own, so none overwrites another's."""
    return f"<!-- {name}, {instructions.name()} -->"


def _write(name: str, text: str) -> None:
    head, mark, rest = PAGE.read_text("utf-8").partition(f"{_mark(name)}\n\n")
    PAGE.write_text(head + mark + text + re.sub(r"\A(\|.*\n)+", "", rest), "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="put the tables into the page")
    parser.add_argument("--avx2", action="store_true", help="hold every library to AVX2")
    parser.add_argument("names", nargs="*", metavar="TABLE", help="as the page's comments name it")
    options = parser.parse_args()
    os.environ.update(instructions.only_avx2() if options.avx2 else {})
    os.environ["XLA_FLAGS"] = f"{os.getenv('XLA_FLAGS', '')} --xla_cpu_multi_thread_eigen=false"
    with cores(1):  # before the peers are imported, so that their threads are pinned too
        known = tables()
        names = options.names or known
        for name in names:
            if name not in known:
                parser.error(f"there is no table {name}, only {', '.join(known)}")
            if options.write and _mark(name) not in PAGE.read_text("utf-8"):
                parser.error(f"add the line {_mark(name)} to {PAGE.name}, where the table belongs")
        for name in names:
            began, text = time.monotonic(), markdown(known[name]())
            print(f"{name}, after {time.monotonic() - began:.0f} s\n\n{text}", flush=True)
            if options.write:
                _write(name, text)


main()
