"""Medley and its peers, measured in turn on the same rows. Run `python -m benchmarks --help`."""
