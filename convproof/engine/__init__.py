"""Training: backpropagation, methods and the monitor, compiled by Numba."""

REVISION = 5  # raised whenever a training's result changes in any bit; it joins the stores' keys
