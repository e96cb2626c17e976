import numpy as np
import pytest
from numpy.testing import assert_allclose

from models.kernels.dots import all_dots


@pytest.mark.parametrize("count", [0, 1, 2, 4, 7, 40])
@pytest.mark.parametrize("width", [5, 16, 48])
@pytest.mark.parametrize("n_items", [9, 16, 53])
def test_dots_agree_with_numpy(count, width, n_items):
    users, items = (
        np.random.default_rng(size).random((size, width), np.float32) for size in (count, n_items)
    )
    assert_allclose(all_dots(users, items), users @ items.T, rtol=1e-5)
