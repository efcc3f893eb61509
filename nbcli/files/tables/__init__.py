"""The one reader of CSV, TSV, JSONL and xlsx."""
