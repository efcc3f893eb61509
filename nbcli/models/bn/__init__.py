"""Bayesian networks with names: the Python API, over the engine's numbers."""
