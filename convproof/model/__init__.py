"""Frozen values: networks, data sets, activations and methods."""
