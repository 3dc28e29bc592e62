"""Print the tables of docs/speed.md. It needs Linux, to pin threads, and a quiet machine.

python -m benchmarks [--write] [TABLE ...]
"""

import argparse
import os
import platform
import re
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

from benchmarks.timing import CORES, Table, cores

PAGE = Path(__file__).parent.parent / "docs" / "speed.md"


def machine() -> Table:
    from benchmarks.training import unit_costs
    from convproof.engine.lanes import WIDTH

    details = dict(re.findall(r"^(.*?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    processor = (
        f"{details.get('model name', platform.machine())}, family {details.get('cpu family')}"
    )
    libraries = ", ".join(f"{name} {version(name)}" for name in ("numba", "jax", "torch"))
    add, tanh = unit_costs()
    return [
        ["Machine", f"{processor}; {len(CORES)} cores; {WIDTH} lanes of float64"],
        ["Software", f"Python {platform.python_version()}, {libraries}"],
        ["Peak of one core", f"{1e-9 / add:.1f} G multiply-adds/s, or {1e-9 / tanh:.1f} G tanh/s"],
    ]


def tables() -> dict[str, Callable[[], Table]]:
    from benchmarks import commands, edges, training, workloads

    return {
        "machine": machine,
        "headline": training.headline,
        "methods": lambda: training.against_jax(workloads.METHODS),
        "shapes": lambda: training.against_jax(workloads.SHAPES),
        "activations": lambda: training.against_jax(workloads.ACTIVATIONS),
        "threads": training.threads,
        "edges": edges.edges,
        "commands": commands.commands,
    }


def markdown(table: Table) -> str:
    header, *rows = table
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])


def main() -> None:
    os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false"
    with cores(1):  # before the peers are imported, so that their threads are pinned too
        known = tables()
        parser = argparse.ArgumentParser(description=__doc__)
        parser.add_argument("--write", action="store_true", help="put the tables into the page")
        parser.add_argument("names", nargs="*", metavar="TABLE", help=", ".join(known))
        options = parser.parse_args()
        if unknown := set(options.names) - set(known):
            parser.error(f"there is no table {unknown.pop()}")
        for name in options.names or known:
            text = markdown(known[name]())
            print(f"{name}\n\n{text}", flush=True)
            if options.write:
                head, mark, rest = PAGE.read_text("utf-8").partition(f"<!-- {name} -->\n\n")
                PAGE.write_text(head + mark + text + re.sub(r"\A(\|.*\n)+", "", rest), "utf-8")


main()
