from pathlib import Path

from convproof.cli.run import run
from convproof.cli.terminal import Json, Out, Threads


def demo(out: Out = None, threads: Threads = None, json: Json = False) -> None:
    """Run the 2009 paper's XOR study, which ships with the package."""
    run(Path(__file__).parent.parent / "study" / "xor.toml", out, threads, json=json)
