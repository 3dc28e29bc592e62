"""The study file, and the sweep that it describes."""
