"""The report of `pick`."""
