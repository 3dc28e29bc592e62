"""Theorems that users write down: their files, their formulas and the ones that are shipped."""
