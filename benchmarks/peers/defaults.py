"""irspack's iALS and EASE, with the best settings of a small grid on ml-1m."""

import time

import numpy as np
from irspack import DenseSLIMRecommender, IALSRecommender
from scipy.sparse import csr_matrix

MODELS = {"implicit_als": IALSRecommender, "ease": DenseSLIMRecommender}


def _matrix(rows):
    return csr_matrix((np.ones(len(rows.users)), (rows.users, rows.items)), shape=rows.shape)


def irspack(kind, settings, train, liked_from, lists=False):
    """The seconds of a fit on the liked rows, and each user's ten best items."""
    liked = _matrix(train.take(train.values >= liked_from))
    started = time.perf_counter()
    model = MODELS[kind](liked, **settings).learn()
    seconds = time.perf_counter() - started
    if not lists:
        return seconds, None
    scores = np.array(model.get_score(np.arange(train.shape[0])))
    scores[train.users, train.items] = -np.inf
    return seconds, np.argsort(-scores)[:, :10]
