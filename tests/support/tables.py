"""Small dense tables, NaN where empty, as the rows and data sets that models take."""

import numpy as np

from models.base import Run
from models.data.aggregate import aggregate
from models.data.dataset import Observations
from models.data.interactions import Interactions
from models.data.metadata import Metadata
from models.kernels.arrays import Sparse, offsets
from models.training.plan import Plan

_ = np.nan


def sparse(table):
    table = np.asarray(table, float)
    present = ~np.isnan(table)
    return Sparse.of(offsets(present.sum(axis=1)), np.nonzero(present)[1], table[present])


def dense(rows, width):
    return rows.to_scipy(width).toarray()


def random_table(seed, shape=(40, 25), share=0.4):
    """Ratings that are not whole, so that no two similarities tie by accident."""
    rng = np.random.default_rng(seed)
    return np.where(rng.random(shape) < share, rng.uniform(1, 5, shape).astype(np.float32), np.nan)


def _log(table):
    table = np.asarray(table, float)
    users, items = np.nonzero(~np.isnan(table))
    return Interactions.of(users, items, table[users, items])


def table_data(table, feedback="auto", **metadata):
    return Observations(_log(table), *np.shape(table), Metadata(**metadata)).dataset(Plan(feedback=feedback))


def profile(data, history, row=-1):
    """One user's history as it stands after training; `row` is the user's trained row."""
    return aggregate(_log([history]), 1, data.spec, np.array([row]))


def predictions(config, data, users=None):
    model = config.fit(data, Run())
    return model.predict_all(model.encode(users or data.profiles))


def scores(config, data, users=None):
    model = config.fit(data, Run())
    return model.score(model.encode(users or data.profiles))
