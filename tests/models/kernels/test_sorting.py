import numpy as np
import pytest

from models.kernels.sorting import stable_order


@pytest.mark.parametrize("size", [0, 1, 2, 3, 7, 64, 1001])
def test_the_order_is_that_of_a_stable_sort(size):
    keys = np.random.default_rng(size).choice([-np.inf, *range(20)], size)
    for given in (keys, np.sort(keys), np.sort(keys)[::-1].copy()):
        assert stable_order(given).tolist() == np.argsort(given, kind="stable").tolist()
