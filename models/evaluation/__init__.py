"""The report of a training run, and studies that compare methods."""
