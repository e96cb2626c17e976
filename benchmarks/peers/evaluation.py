import time

import numpy as np
import pandas as pd
from surprise import SVD, Dataset, KNNBaseline, Reader
from surprise.model_selection import KFold, cross_validate


def five_folds(users, items, values):
    """The seconds of `cross_validate` for Surprise's two counterparts, and their RMSE."""
    table = pd.DataFrame({"user": users, "item": items, "rating": values.astype(float)})
    data = Dataset.load_from_df(table, Reader(rating_scale=(1, 5)))
    similarity = {"name": "pearson_baseline", "user_based": False}
    models = {"mf": SVD(random_state=0), "item_knn": KNNBaseline(sim_options=similarity, verbose=False)}
    started = time.perf_counter()
    errors = {
        name: float(np.mean(cross_validate(model, data, cv=KFold(5, random_state=0), n_jobs=2)["test_rmse"]))
        for name, model in models.items()
    }
    return time.perf_counter() - started, errors
