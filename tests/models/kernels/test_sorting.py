import numpy as np
import pytest

from models.kernels.sorting import stable_order


@pytest.mark.parametrize("size", [0, 1, 2, 3, 7, 64, 1001])
def test_the_order_is_that_of_a_stable_sort(size):
    rng = np.random.default_rng(size)
    keys, bunched = rng.choice([-np.inf, np.inf, *range(20)], size), rng.random(size) ** 50
    for given in (
        keys,
        bunched,
        rng.random(size),
        rng.choice([-np.inf, np.inf], size),
        np.sort(keys),
        np.sort(keys)[::-1].copy(),
    ):
        assert stable_order(given).tolist() == np.argsort(given, kind="stable").tolist()
