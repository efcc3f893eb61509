"""Naive Bayes: counts, likelihoods, calibration and metrics."""
