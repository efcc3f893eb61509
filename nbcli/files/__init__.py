"""Bytes to records: mail, tables, specs and the model file."""
