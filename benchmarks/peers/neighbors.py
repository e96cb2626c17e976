"""The peers' neighbour models. Rows are `(users, items, values)` arrays."""

import time
import warnings

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix


def implicit_fit(train, neighbors):
    """The seconds that implicit's cosine neighbours take to fit."""
    from implicit.nearest_neighbours import CosineRecommender

    users, items, values = train
    matrix = csr_matrix((values.astype(np.float64), (users, items)))
    started = time.perf_counter()
    with warnings.catch_warnings(action="ignore"):
        CosineRecommender(K=neighbors).fit(matrix, show_progress=False)
    return time.perf_counter() - started


def lenskit(side, neighbors, train, test):
    """The seconds to fit and to predict, and the predictions. Where it has none, its bias model answers."""
    from lenskit.basic import BiasScorer
    from lenskit.data import ItemList, RecQuery, from_interactions_df
    from lenskit.knn import ItemKNNScorer, UserKNNScorer

    data = from_interactions_df(pd.DataFrame(dict(zip(("user_id", "item_id", "rating"), train, strict=True))))
    scorer = (UserKNNScorer if side == "users" else ItemKNNScorer)(max_nbrs=neighbors)
    fallback = BiasScorer(damping=5)
    fallback.train(data)
    started = time.perf_counter()
    scorer.train(data)
    fitted = time.perf_counter()
    users, items, _ = test
    asked = [
        (int(user), rows, ItemList(items[rows]))
        for user, rows in pd.Series(users).groupby(users).indices.items()
    ]
    predictions = np.empty(len(users))
    for user, rows, wanted in asked:
        query = RecQuery(user_id=user, user_items=data.user_row(user))
        predictions[rows] = scorer(query, wanted).scores()
    done = time.perf_counter()
    for user, rows, wanted in asked:
        missing = np.isnan(predictions[rows])
        predictions[rows[missing]] = fallback(user, wanted).scores()[missing]
    return fitted - started, done - fitted, predictions


def surprise_user_knn(neighbors, train, test):
    """The seconds to fit and to predict, and the predictions."""
    from surprise import Dataset, KNNWithMeans, Reader

    rows = Dataset.load_from_df(pd.DataFrame(dict(enumerate(train))), Reader()).build_full_trainset()
    started = time.perf_counter()
    model = KNNWithMeans(k=neighbors, sim_options={"name": "cosine"}, verbose=False).fit(rows)
    fitted = time.perf_counter()
    predictions = [model.predict(user, item).est for user, item in zip(*test[:2], strict=True)]
    return fitted - started, time.perf_counter() - fitted, np.array(predictions)
