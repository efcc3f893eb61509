"""Sequences of observations: lines, FASTA, CoNLL-U, one token a line, and tables."""
