"""Time the search for counterexamples, from several seeds: python benchmarks/claims.py [SEEDS]."""

import statistics
import sys
import time
from pathlib import Path

import convproof as cp

FALSE = ["wrong-threshold", "wrong-c0", "wrong-c4", "wrong-c8", "sharp-plus-10", "sharp-plus-1"]
TRUE = ["zhang2009-corrected", "sharp", "deep"]


def timed(job, *arguments, **options):
    start = time.process_time()
    return job(*arguments, **options), time.process_time() - start


def main(seeds):
    folder = Path(__file__).parents[1] / "studies" / "claims"
    print("claim | verdicts | CPU seconds: median, most | most trials")
    for name in FALSE + TRUE:
        claim, count = (folder / f"{name}.toml", seeds) if name in FALSE else (name, 1)
        results, seconds = zip(*(timed(cp.check, claim, seed=k) for k in range(count)), strict=True)
        verdicts = [result.verdict for result in results]
        tally = ", ".join(f"{verdicts.count(v)} {v}" for v in sorted(set(verdicts)))
        trials = max(result.decisive.trials for result in results)
        times = f"{statistics.median(seconds):.2f}, {max(seconds):.2f}"
        print(f"{name} | {tally} | {times} | {trials:,}", flush=True)
    print(f"audit | {timed(cp.audit)[1]:.1f} CPU seconds")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10)
