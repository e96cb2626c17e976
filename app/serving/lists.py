"""Recommendations, from the options of a request to its reply."""

from collections.abc import Sequence
from functools import partial
from itertools import compress

import numpy as np

from app.errors import Invalid
from app.serving.entries import PREDICTED_RATING, causes, entries, stored_fields
from app.serving.live import Live
from app.serving.options import ListOptions, PredictOptions
from app.serving.pages import Pager
from app.serving.predictions import Predictor, is_implicit
from app.serving.ranking import Blend, Histories, Ranked, Ranker
from app.serving.replies import Entry, Reason, Recommendations
from app.serving.why_not import why_not
from models.arrays import Bools, Ints
from models.profiles import Profiles


def ranker_for(live: Live, options: ListOptions, only: Bools | None = None) -> Ranker:
    """`only` narrows the items that the options allow."""
    by_rating = options.rank_by == "rating"
    if by_rating and is_implicit(live):
        raise Invalid("rank_by: the feedback is implicit, so there are no ratings to order by.", "rank_by")
    weights = live.weights("rating" if by_rating else "ranking", options.model)
    blend = Blend(live.served.hybrid, weights, by_rating) if live.served and weights else None
    allowed = live.allowed(options)
    fallback = live.fallback(options.model, by_rating)
    return Ranker(blend, fallback, allowed if only is None else allowed & only, options.include_seen)


class Lister:
    """Checks the options once, and then lists for any number of users."""

    def __init__(self, live: Live, options: ListOptions, ranker: Ranker | None = None) -> None:
        self.live, self.options = live, options
        self._fields = stored_fields(live.catalogue, options.fields, [PREDICTED_RATING])
        self.ranker = ranker or ranker_for(live, options)
        self.pager = Pager(live, options.offset, options.n, options.diversity)

    @classmethod
    def among(cls, live: Live, options: ListOptions, candidates: Sequence[str] | None) -> "Lister":
        only = None if candidates is None else live.catalogue.among(live.catalogue.find(candidates))
        return cls(live, options, ranker_for(live, options, only))

    def batch_size(self, most: int) -> int:
        """How many users to score at once, given that each takes a score for every item."""
        served = self.live.served
        return next(served.hybrid.batches(max(most, 1)))[1] if served else 1

    def answer(self, ids: Sequence[str | None], users: Histories) -> list[Recommendations]:
        return self.present(ids, users, self.ranker.rank(users, self.pager.depth))

    def present(self, ids: Sequence[str | None], users: Histories, ranked: Ranked) -> list[Recommendations]:
        """The replies, given what the ranker made of these users."""
        live, options, replies = self.live, self.options, []
        rows = zip(ids, ranked.columns.tolist(), ranked.scores.tolist(), ranked.personal, strict=True)
        for user, (name, columns, scores, personal) in enumerate(rows):
            columns, scores = self.pager.page(columns, scores)
            listed = entries(live.catalogue, columns, scores, self._fields)
            reply: Recommendations = {
                "user": name,
                "source": "personal" if personal else "fallback",
                "model_version": live.version_name,
                "items": listed,
            }
            if not personal:
                reply["reason"] = self._reason(users, user)
            if listed and PREDICTED_RATING in options.fields:
                self._add_ratings(listed, users.one(user), np.array(columns))
            if listed and options.explain:
                self._add_explanations(listed, users.one(user).scored, np.array(columns), personal)
            if options.why_not is not None:
                reply["why_not"] = why_not(live, options, self.ranker, users.one(user), options.why_not)
            replies.append(reply)
        return replies

    def _reason(self, users: Histories, user: int) -> Reason:
        if self.live.served is None:
            return self.live.why_no_model
        if self.options.rank_by == "rating" and self.ranker.blend is None:
            return "no member for this"
        return users.why_not_personal(user)

    def _add_ratings(self, listed: list[Entry], user: Histories, columns: Ints) -> None:
        served, model = self.live.served, self.options.model
        ratings = [None] * len(listed)
        if served and not is_implicit(self.live):
            alone = model if model in served.models("rating") else None
            predictor = Predictor(self.live, PredictOptions(model=alone))
            ratings = predictor.predict(user, np.zeros(len(columns), np.int32), columns).ratings.tolist()
        for entry, rating in zip(listed, ratings, strict=True):
            entry["predicted_rating"] = rating

    def _add_explanations(self, listed: list[Entry], user: Profiles, columns: Ints, personal: bool) -> None:
        blend, fallback = self.ranker.blend, self.ranker.fallback
        scored = columns < (blend.hybrid.n_items if blend and personal else len(fallback.scores))
        for entry, is_scored in zip(listed, scored.tolist(), strict=True):
            entry["parts"], entry["because"] = (
                {fallback.name if is_scored else "new item": entry["score"]},
                [],
            )
        if blend and personal:
            columns = columns[scored]
            parts = blend.parts(user, columns)
            found = causes(self.live.catalogue, user, partial(blend.scores_of, columns), signed=False)
            for place, entry in enumerate(compress(listed, scored)):
                entry["parts"] = {name: float(shares[place]) for name, shares in parts.items()}
                entry["because"] = found[place]
