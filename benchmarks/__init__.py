"""Timings, as ratios to peers in one run. `python -m benchmarks` makes docs/speed.md's tables."""
