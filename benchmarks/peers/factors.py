"""Cornac's and myFM's factorisations. Each returns the seconds of its fit, and its predictions."""

import time
from collections import OrderedDict

import numpy as np
from scipy.sparse import csr_matrix, diags, hstack, identity


def cornac(train, test, factors, epochs, learning_rate, regularization, threads):
    from cornac.data import Dataset
    from cornac.models import MF

    user_numbers, item_numbers = (OrderedDict((row, row) for row in range(size)) for size in train.shape)
    columns = train.users.astype(np.int64), train.items.astype(np.int64), train.values.astype(np.float64)
    data = Dataset(*train.shape, user_numbers, item_numbers, columns)
    # A seed would hold it to one thread.
    model = MF(
        k=factors,
        max_iter=epochs,
        learning_rate=learning_rate,
        lambda_reg=regularization,
        num_threads=threads,
    )
    started = time.perf_counter()
    model.fit(data)
    seconds = time.perf_counter() - started
    tastes = np.einsum("ij,ij->i", model.u_factors[test.users], model.i_factors[test.items])
    return seconds, model.global_mean + model.u_biases[test.users] + model.i_biases[test.items] + tastes


def myfm(train, test, rank, sweeps):
    """Bayesian SVD++ with implicit features on both sides, and the day of each rating where there is one."""
    from myfm import MyFMRegressor, RelationBlock

    rated = csr_matrix((np.ones(len(train.users)), (train.users, train.items)), shape=train.shape)
    sides = [
        hstack([identity(side.shape[0]), diags(np.maximum(side.getnnz(axis=1), 1) ** -0.5) @ side]).tocsr()
        for side in (rated, rated.T.tocsr())
    ]
    days = np.unique(train.times[~np.isnan(train.times)] // 86_400)

    def inputs(rows):
        known = np.flatnonzero(np.isin(rows.times // 86_400, days))
        places = known, np.searchsorted(days, rows.times[known] // 86_400)
        on_day = csr_matrix((np.ones(len(known)), places), shape=(len(rows.users), len(days)))
        return on_day, [RelationBlock(rows.users, sides[0]), RelationBlock(rows.items, sides[1])]

    on_day, blocks = inputs(train)
    groups = [size for size in (len(days), *train.shape, *train.shape[::-1]) if size]
    model = MyFMRegressor(rank=rank)
    started = time.perf_counter()
    model.fit(
        on_day, train.values, X_rel=blocks, group_shapes=groups, n_iter=sweeps, n_kept_samples=sweeps - 5
    )
    return time.perf_counter() - started, model.predict(*inputs(test))
