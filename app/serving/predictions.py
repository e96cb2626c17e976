"""Predicted ratings, with their intervals and explanations."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from app.errors import Conflict
from app.serving.entries import causes
from app.serving.options import Pair, PredictOptions
from app.serving.replies import Prediction, Reason
from app.serving.state.histories import why_not_personal
from app.serving.state.loaded_version import LoadedVersion
from app.serving.state.serving_state import ServingState
from models.data.profiles import Profiles
from models.kernels.arrays import Floats, Ints
from models.pipeline.query import Users

_NO_RATINGS = (
    "The feedback is implicit, so there are no ratings to predict. "
    "To compare items for a user, send them to POST /recommend as `candidates`."
)


class Predicted(NamedTuple):
    """Per pair. The numbers are NaN while nothing is known of the scale."""

    ratings: Floats
    lows: Floats
    highs: Floats
    reasons: list[Reason | None]  # None where the prediction is personal


def is_implicit(live: ServingState) -> bool:
    feedback = live.loaded.hybrid.spec.feedback if live.loaded else live.state.configuration.feedback
    return feedback == "implicit"


class Predictor:
    """Predicts for pairs of a user in a batch (`who`) and a column, which is -1 for an unknown item."""

    def __init__(self, live: ServingState, options: PredictOptions) -> None:
        if is_implicit(live):
            raise Conflict(_NO_RATINGS)
        self.live, self._explain = live, options.explain
        weights = live.weights("rating", options.model)
        self._has_members = bool(weights)
        self._weights = weights or {"bias": 1.0}

    def predict(self, users: Users, who: Ints, columns: Ints) -> Predicted:
        loaded = self.live.loaded
        if loaded is None:
            return self._without_model(len(who))
        rows, spec = self._rows(columns), loaded.hybrid.spec
        ratings = loaded.hybrid.predict(users.scored, who, rows, self._weights)
        ends = loaded.intervals(self._weights).around(ratings, users.scored, who, rows)
        # Clipped again in 64 bits, where the 32-bit end of a scale such as 0.1 lies just outside it.
        ratings, lows, highs = spec.clip(np.array([ratings, *ends], np.float64))
        return Predicted(ratings, lows, highs, self._reasons(users, who, rows))

    def answer(self, pairs: Sequence[Pair], users: Users, who: Ints) -> list[Prediction]:
        columns = self.live.catalogue.find([pair.item for pair in pairs])
        *numbers, reasons = self.predict(users, who, columns)
        replies: list[Prediction] = []
        for pair, reason, (rating, *ends) in zip(pairs, reasons, np.array(numbers).T.tolist(), strict=True):
            is_number = rating == rating
            reply: Prediction = {
                "user": pair.user,
                "item": pair.item,
                "rating": rating if is_number else None,
                "interval": ends if is_number else None,
                "source": "fallback" if reason else "personal",
                "model_version": self.live.version_name,
            }
            if reason:
                reply["reason"] = reason
            replies.append(reply)
        if self._explain:
            self._add_explanations(replies, users.scored, who, self._rows(columns))
        return replies

    def _rows(self, columns: Ints) -> Ints:
        """To the members, an item that is newer than the version is an unknown one."""
        return np.where(columns < self.live.catalogue.n_trained, columns, -1)

    def _reasons(self, users: Users, who: Ints, rows: Ints) -> list[Reason | None]:
        if not self._has_members:
            return ["no member for this"] * len(who)
        lengths = np.diff(users.scored.indptr).tolist()
        by_user = [None if length else why_not_personal(users, user) for user, length in enumerate(lengths)]
        return [
            by_user[user] or ("unknown item" if row < 0 else None)
            for user, row in zip(who.tolist(), rows.tolist(), strict=True)
        ]

    def _without_model(self, count: int) -> Predicted:
        """The mean rating, anywhere on the scale."""
        scale, seen = self.live.state.configuration.rating_scale, self.live.popularity_fallback.ratings()
        low, high = scale or (seen[1:] if seen else (np.nan, np.nan))
        rating = min(max(seen[0], low), high) if seen else (low + high) / 2
        ratings, lows, highs = (np.full(count, value) for value in (rating, low, high))
        return Predicted(ratings, lows, highs, [self.live.why_no_model] * count)

    def _add_explanations(self, replies: list[Prediction], users: Profiles, who: Ints, rows: Ints) -> None:
        loaded = self.live.loaded
        if loaded is None:
            for reply in replies:
                reply["parts"], reply["because"] = (
                    {} if reply["rating"] is None else {"mean": reply["rating"]},
                    [],
                )
            return
        parts = loaded.hybrid.rating_parts(users, who, rows, self._weights)
        for user in np.unique(who).tolist():
            pairs = np.flatnonzero(who == user)
            found = causes(
                self.live.catalogue,
                users.span(user, user + 1),
                partial(self._table, loaded, rows[pairs]),
                signed=True,
            )
            for pair, because in zip(pairs.tolist(), found, strict=True):
                replies[pair]["parts"] = {name: float(shares[pair]) for name, shares in parts.items()}
                replies[pair]["because"] = because

    def _table(self, loaded: LoadedVersion, rows: Ints, users: Profiles) -> Floats:
        """Users by these items."""
        who = np.arange(users.size).repeat(len(rows))
        return loaded.hybrid.predict(users, who, np.tile(rows, users.size), self._weights).reshape(
            users.size, -1
        )
