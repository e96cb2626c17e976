"""Array routines that several families share, and everything that goes around numba."""
