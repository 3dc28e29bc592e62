"""Training: backpropagation, methods and the monitor, compiled by Numba."""
