"""Runs the pipeline for a batch of users, and turns its pages into replies."""

import time
import zlib
from collections.abc import Sequence

import numpy as np

from app.items.table import CATEGORIES
from app.list_options import PREDICTED_RATING, ListOptions, Selection
from app.serving.entries import causes, entries, stored_fields
from app.serving.lists.items import CatalogueItems
from app.serving.lists.pipelines import personal_pipeline
from app.serving.options import PredictOptions
from app.serving.predictions import Predictor, is_implicit
from app.serving.replies import Entry, Reason, Recommendations, WhyNot
from app.serving.state.histories import why_not_personal
from app.serving.state.serving_state import ServingState
from models.kernels.arrays import Ints
from models.pipeline.query import Users
from models.pipeline.stages import Page, Pipeline, Ranked
from models.pipeline.trace import parts, rules_of, scores_by_history, trace

_DAY = 86_400


class Lister:
    """Checks the options once, and then lists for any number of users."""

    def __init__(self, live: ServingState, options: Selection, pipeline: Pipeline) -> None:
        self.live, self.options, self.pipeline = live, options, pipeline
        computed = [PREDICTED_RATING] if isinstance(options, ListOptions) else []
        self._fields = stored_fields(live.catalogue, options.fields, computed)
        self._items = CatalogueItems(live, options.limit_per or ())

    @classmethod
    def personal(cls, live: ServingState, options: ListOptions) -> "Lister":
        """For users' own lists."""
        return cls(live, options, personal_pipeline(live, options))

    def batch_size(self, most: int) -> int:
        """How many users to score at once, given that each takes a score for every item."""
        loaded = self.live.loaded
        return next(loaded.hybrid.batches(max(most, 1)))[1] if loaded else 1

    def answer(self, ids: Sequence[str | None], users: Users) -> list[Recommendations]:
        return self.present(ids, users, self.pipeline.rank(users))

    def present(self, ids: Sequence[str | None], users: Users, ranked: Ranked) -> list[Recommendations]:
        """The replies, given how the pipeline ranked these users' items."""
        live, options, replies = self.live, self.options, []
        seeds = list(map(_seed, ids)) if options.explore else ()
        unknown = [
            name
            for name in options.category
            if not (live.catalogue.has(CATEGORIES, name) or live.matching(CATEGORIES, name).any())
        ]
        for user, page in enumerate(self.pipeline.pages(users, ranked, self._items, seeds)):
            listed = entries(live.catalogue, page.columns, page.scores, self._fields)
            reply: Recommendations = {
                "user": ids[user],
                "source": "personal" if page.personal else "fallback",
                "model_version": live.version_name,
                "items": listed,
            }
            if unknown:
                reply["unknown_categories"] = unknown
            if not page.personal:
                reply["reason"] = self._reason(users, user)
            if listed and PREDICTED_RATING in options.fields:
                self._add_ratings(listed, users.one(user), np.array(page.columns))
            if listed and options.explain:
                self._add_explanations(listed, users.one(user), page)
            if options.why_not is not None:
                reply["why_not"] = self._why_not(users.one(user), options.why_not, _seed(ids[user]))
            replies.append(reply)
        return replies

    def _reason(self, users: Users, user: int) -> Reason:
        if self.live.loaded is None:
            return self.live.why_no_model
        if self.pipeline.scorer is None and getattr(self.options, "rank_by", None) == "rating":
            return "no member for this"
        return why_not_personal(users, user)

    def _add_ratings(self, listed: list[Entry], user: Users, columns: Ints) -> None:
        loaded, model = self.live.loaded, self.options.model
        ratings = [None] * len(listed)
        if loaded and not is_implicit(self.live):
            alone = model if model in loaded.models("rating") else None
            predictor = Predictor(self.live, PredictOptions(model=alone))
            ratings = predictor.predict(user, np.zeros(len(columns), np.int32), columns).ratings.tolist()
        for entry, rating in zip(listed, ratings, strict=True):
            entry["predicted_rating"] = rating

    def _add_explanations(self, listed: list[Entry], user: Users, page: Page) -> None:
        for entry, column, shares in zip(listed, page.columns, parts(self.pipeline, user, page), strict=True):
            entry["parts"], entry["because"] = shares, []
            if rules := rules_of(self.pipeline, page, column):
                entry["rules"] = rules
        if page.personal and self.pipeline.scorer:
            scores = scores_by_history(self.pipeline, user, np.array(page.columns))
            for entry, because in zip(
                listed, causes(self.live.catalogue, user.scored, scores, signed=False), strict=True
            ):
                entry["because"] = because

    def _why_not(self, user: Users, item: str, seed: int) -> WhyNot:
        [column] = self.live.catalogue.find([item]).tolist()
        if column < 0:
            return {"item": item, "status": "unknown", "detail": "There is no such item."}
        status, detail, rank, score = trace(self.pipeline, user, column, self._items, seed)
        found: WhyNot = {"item": item, "status": status, "detail": detail}
        if rank is not None and score is not None:
            found["rank"], found["score"] = rank, score
        return found


def _seed(user: str | None) -> int:
    """What is explored stays the same for a user all day (UTC), on every worker."""
    return zlib.crc32(f"{time.time() // _DAY} {user}".encode())
