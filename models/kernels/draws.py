"""Random numbers that depend on what they are drawn for, and not on the order of drawing."""

import numpy as np

from models.kernels.arrays import Floats, Ints
from models.kernels.parallel import kernel


def new_salt(rng: np.random.Generator) -> int:
    return int(rng.integers(2**62))


@kernel
def hashed_draws(users: Ints, items: Ints, salt: int) -> Floats:
    """A uniform number in [0, 1) per pair, by SplitMix64's hash. Each salt gives unrelated numbers."""
    draws = np.empty(len(users), np.float32)
    for row in range(len(users)):
        bits = np.uint64(salt)
        for part in (users[row], items[row]):
            bits += (np.uint64(part) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
            bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            bits ^= bits >> np.uint64(31)
        draws[row] = (bits >> np.uint64(40)) / 2.0**24
    return draws
