"""Strings to features."""
