"""Hold a seeded sample of combinations of the parts to the oracles of the tests.

    python -m benchmarks.combinations [COUNT [SEED]]

Each figure is the largest difference of a weight or an error after 4 epochs, over lanes, arrays
and balls. It exits with 1 if one is above 1e-10, or if two layouts differ in a bit. A combination
on which the oracle itself diverges is listed, and replaced. The others each compile for a while.
"""

import random
import sys
from itertools import product

import numpy as np

from tests import parts

TOLERANCE = 1e-10
METHODS = (
    *("gradient-descent", "momentum", "conjugate-gradient", "heavy-ball", "nesterov", "adam"),
    *("amsgrad", "rmsprop", "adagrad-norm", "clipping", "caputo"),
)
TAKE_CROSS_ENTROPY = ("real", "one output", "sigma-pi-sigma", "rbf")  # real, with a linear output


def main(count=24, seed=0):
    every = product(parts.MODELS, parts.LOSSES, parts.PENALTIES, parts.ORDERS, METHODS)
    legal = [case for case in every if case[1] != "cross-entropy" or case[0] in TAKE_CROSS_ENTROPY]
    random.Random(seed).shuffle(legal)
    misses, cases = [], iter(legal)
    while len(misses) < count:
        case = next(cases)
        try:
            misses.append(parts.largest_miss(*case))
            parts.check_layouts(*case, samples=(11, 131)[len(misses) % 2])
            print(f"{misses[-1]:8.1e}  {', '.join(case)}", flush=True)
        except parts.DivergedError:
            print(f"diverges  {', '.join(case)}", flush=True)
    print(f"The largest miss in {count} of {len(legal):,} combinations is {np.max(misses):.1e}.")
    return not all(miss <= TOLERANCE for miss in misses)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
