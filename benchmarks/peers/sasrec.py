"""RecTools' SASRec with a full softmax, trained until it stops improving on the held-out items."""

import time
import warnings

import numpy as np
import pandas as pd
from pytorch_lightning import Trainer, seed_everything
from rectools import Columns
from rectools.dataset import Dataset
from rectools.models import SASRecModel

# RecTools learns from each user's last `session_max_len` items alone. 200 is the paper's for MovieLens 1M.
SETTINGS = {"n_blocks": 2, "n_heads": 1, "n_factors": 64, "session_max_len": 200, "lr": 0.003}
_EPOCHS_PER_CHECK, _PATIENCE = 5, 4

warnings.simplefilter("ignore")


def _trainer():
    return Trainer(
        accelerator="cpu", logger=False, enable_checkpointing=False, enable_progress_bar=False,
        enable_model_summary=False,
    )  # fmt: skip


def _dataset(users, items, times):
    columns = {Columns.User: users, Columns.Item: items, Columns.Datetime: pd.to_datetime(times, unit="s")}
    return Dataset.construct(pd.DataFrame({**columns, Columns.Weight: 1.0}))


def curve(train, asked, hits, most_seconds):
    """At each check: the epochs, the seconds of training so far, and nDCG@10. Scoring is not timed.

    `train` and `asked` are lists of users, items and times. `hits` has each user's next item.
    """
    seed_everything(0, verbose=False)
    model = SASRecModel(**SETTINGS, get_trainer_func=_trainer)
    train, asked = _dataset(*train), _dataset(*asked)
    checks, epochs, seconds = [], 0, 0.0
    while seconds < most_seconds:
        started = time.perf_counter()
        model.fit_partial(train, _EPOCHS_PER_CHECK, _EPOCHS_PER_CHECK)
        epochs, seconds = epochs + _EPOCHS_PER_CHECK, seconds + time.perf_counter() - started
        lists = model.recommend(list(hits), asked, k=10, filter_viewed=True, on_unsupported_targets="ignore")
        ranks = lists[Columns.Rank][lists[Columns.Item] == lists[Columns.User].map(hits)]
        checks.append((epochs, seconds, float((1 / np.log2(1 + ranks)).sum() / len(hits))))
        if len(checks) - 1 - np.argmax([check[2] for check in checks]) >= _PATIENCE:
            break
    return checks
