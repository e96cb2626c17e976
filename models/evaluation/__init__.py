"""Hold-outs, metrics and the report."""
