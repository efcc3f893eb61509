"""Markov chains and hidden Markov models: from names to arrays, and back."""
