"""Results as terminal tables, TSV, CSV, JSONL and HTML."""
