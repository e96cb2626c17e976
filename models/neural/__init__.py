"""A small neural network that learns what comes next, in numpy and numba alone."""
