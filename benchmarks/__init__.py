"""Timings, as ratios to peers in the same run. `python -m benchmarks` makes docs/speed.md's tables."""
