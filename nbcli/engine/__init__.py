"""Arrays in, arrays out. No names and no I/O."""
