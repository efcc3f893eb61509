"""Bayesian networks of numbered variables with numbered states."""
