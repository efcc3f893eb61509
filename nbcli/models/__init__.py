"""The Python API: names in, frozen results out."""
