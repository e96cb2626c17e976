"""Hold-outs, the two fits, and learning the weights."""
