"""Runs every kernel of a version once, so that no request waits for one to be compiled or loaded."""

import gc
import time

import numpy as np

from app.serving.lists import Lister
from app.serving.live import Live
from app.serving.options import ListOptions, PredictOptions
from app.serving.predictions import Predictor
from app.serving.ranking import Histories
from models.feedback import Log, Rules, fold
from models.top import top_items


def warm_up_basics() -> None:
    """What a list needs even with no model."""
    top_items(np.zeros((1, 1), np.float32), 1, fold(Log.of([0], [0]), 1, Rules("implicit", 0, 1, 1, 1)))


def warm_up(live: Live) -> None:
    """It also times each model, which decides whether its requests may stay on the event loop."""
    if (served := live.served) is None:
        return
    hybrid, profiles = served.hybrid, served.version.profiles
    # A user with a history longer than most.
    row = int(np.argsort(np.diff(profiles.indptr))[profiles.size * 3 // 4])
    trained = profiles.span(row, row + 1)
    changed = trained.as_changed()
    pair = np.zeros(1, np.int32)
    for name in served.models("ranking"):
        for user in (changed, trained):
            hybrid.ranking_scores(user, {name: 1.0})
        started = time.thread_time()
        hybrid.ranking_scores(trained, {name: 1.0})
        served.seconds[name] = time.thread_time() - started
    for name in served.models("rating"):
        hybrid.rating_scores(trained, {name: 1.0})
        Predictor(live, PredictOptions(model=name)).predict(Histories(changed, changed), pair, pair)
    if hybrid.names("rating"):
        served.intervals(live.blends.rating)
    served.comparers("users")
    served.version.content.similar(0)
    served.version.validation.metrics(live.blends)
    Lister(live, ListOptions(n=2, diversity=0.5)).answer([None], Histories(trained, trained))
    # numba's tables stay for good, and each full collection would hold requests up to scan them.
    gc.freeze()
