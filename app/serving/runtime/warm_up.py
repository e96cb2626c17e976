"""Runs every kernel of a version once, so that no request waits for one to be compiled or loaded."""

import gc
import time
from contextlib import suppress

import numpy as np

from app.errors import Invalid
from app.list_options import ListOptions
from app.serving.lists.lister import Lister
from app.serving.lists.similar import similar_items
from app.serving.lists.together import together
from app.serving.options import ItemQuery, PredictOptions
from app.serving.predictions import Predictor
from app.serving.state.serving_state import ServingState
from models.content.vectors import Content, ItemVectors
from models.data.aggregate import aggregate
from models.data.interactions import Interactions
from models.data.profiles import Profiles
from models.data.spec import FeedbackSpec
from models.hybrid import Hybrid
from models.kernels.arrays import Sparse
from models.pipeline.new_items import NewItems
from models.pipeline.query import Users
from models.pipeline.scorers import RankingBlend, RatingBlend
from models.pipeline.top import top_items
from models.related.fitted import Related


def warm_up_basics() -> None:
    """What a list needs even with no model."""
    top_items(
        np.zeros((1, 1), np.float32),
        1,
        aggregate(Interactions.of([0], [0]), 1, FeedbackSpec("implicit", 0, 1, 1, 1)),
    )


def warm_up(live: ServingState) -> None:
    """It also times each model, which decides whether its requests may stay on the event loop."""
    if (loaded := live.loaded) is None:
        return
    hybrid, profiles = loaded.hybrid, loaded.version.profiles
    # A user with a history longer than most.
    row = int(np.argsort(np.diff(profiles.indptr))[profiles.size * 3 // 4])
    trained = profiles.span(row, row + 1)
    changed = trained.as_changed()
    pair = np.zeros(1, np.int32)
    for name in loaded.models("ranking"):
        # A batch has kernels of its own, and the blend passes over a member with nothing to say.
        hybrid.model(name).score_profiles(profiles.take(np.array([row, row])))
        for user in (changed, trained, profiles.take(np.array([row, row]))):
            RankingBlend(hybrid, {name: 1.0}).scores(user)
        started = time.thread_time()
        RankingBlend(hybrid, {name: 1.0}).scores(trained)
        loaded.seconds[name] = time.thread_time() - started
    for name in loaded.models("rating"):
        RatingBlend(hybrid, {name: 1.0}).scores(trained)
        Predictor(live, PredictOptions(model=name)).predict(Users(changed, changed), pair, pair)
    if hybrid.names("rating"):
        loaded.intervals(live.blends.rating)
    loaded.comparers("users")
    _warm_up_item_pages(live, loaded.version.related)
    loaded.version.validation.metrics(live.blends)
    with suppress(Invalid):  # a default filter that no item can meet is for requests to report
        Lister.personal(live, ListOptions(n=2, diversity=0.5)).answer([None], Users(trained, trained))
    _warm_up_new_items(hybrid, loaded.version.content, trained)
    # numba's tables stay for good, and each full collection would hold requests up to scan them.
    gc.freeze()


def _warm_up_item_pages(live: ServingState, related: Related) -> None:
    """The best and the worst seller take different paths."""
    listed = np.flatnonzero(live.catalogue.listed[: len(related.counts)])
    counts = related.counts[listed]
    for column in listed[[counts.argmax(), counts.argmin()]].tolist() if len(listed) else ():
        for make_list in (similar_items, together):
            make_list(live, live.catalogue.record(column).id, ItemQuery())


def _warm_up_new_items(hybrid: Hybrid, content: Content, user: Profiles) -> None:
    """The version may have none yet, so this makes one up."""
    if content.n_terms:
        columns, one_term = np.array([hybrid.n_items]), Sparse.of(np.arange(2), np.zeros(1, int), np.ones(1))
        newer, listed = ItemVectors(columns, one_term), np.ones(hybrid.n_items + 1, np.bool_)
        content.similar(0, newer)
        if new := NewItems.of(hybrid, newer, listed):
            new.place(user, np.zeros((1, len(listed)), np.float32))
