"""What goes with a cart, or with the item on a page."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from app.list_options import Selection
from app.serving.lists.described import described_like
from app.serving.lists.item_pages import item_reply, require_column
from app.serving.lists.lister import Lister
from app.serving.lists.pipelines import build_pipeline
from app.serving.options import ItemQuery
from app.serving.replies import Reason, SimilarItems
from app.serving.state.serving_state import ServingState, leaving_out
from models.data.profiles import Profiles
from models.hybrid import Weights
from models.kernels.arrays import Floats
from models.pipeline.query import NOBODY, Restriction, Seen, Users
from models.pipeline.scorers import FixedScores, RankingBlend, Scorer
from models.pipeline.stages import Pipeline
from models.pipeline.together import DESCRIBED, CartBlend
from models.related.fitted import CONTENT, TOGETHER


class Cart(NamedTuple):
    """A cart's pipeline, and the profile for it to score."""

    pipeline: Pipeline
    chosen: Profiles
    reason: Reason | None  # why the list does not rest on feedback about the cart's own items

    @classmethod
    def of(
        cls,
        live: ServingState,
        options: Selection,
        columns: list[int],
        restrictions: Sequence[Restriction] = (),
        seen: Seen = "skip",
    ) -> "Cart":
        """`columns` are distinct, and the latest is last."""
        scorer, loaded = _scorer(live, options, columns), live.loaded
        fallback = live.fallback(None if options.model == TOGETHER else options.model)
        reason: Reason | None = None
        if loaded is None:
            reason = live.why_no_model
        elif scorer is None or (
            isinstance(scorer, CartBlend) and not any(map(scorer.related.count, columns))
        ):
            reason = "no evidence"
        pipeline = build_pipeline(
            live,
            options,
            scorer,
            fallback if scorer else _by_description(live, columns, fallback),
            [*restrictions, leaving_out(live.catalogue.among(np.array(columns)))],
            seen,
        )
        if options.explore and scorer:
            # What has never sold is in no basket, so only its description can tell whether it suits the cart.
            pipeline = replace(pipeline, rules=replace(pipeline.rules, likeness=_likeness(live, columns)))
        return cls(pipeline, just_chosen(live, columns, with_new=isinstance(scorer, CartBlend)), reason)


def together(live: ServingState, item: str, options: ItemQuery) -> SimilarItems:
    """The list of a cart that holds only this item."""
    pipeline, chosen, reason = Cart.of(live, options, [require_column(live, item)])
    [listed] = Lister(live, options, pipeline).answer([options.user], Users(chosen, NOBODY.whole))
    if pipeline.scorer and listed["source"] == "personal":
        return item_reply(item, listed, " + ".join(pipeline.scorer.weights), reason)
    return item_reply(item, listed, pipeline.fallback.name, reason or "no evidence")


def just_chosen(live: ServingState, columns: list[int], with_new: bool = False) -> Profiles:
    """A stranger who has just chosen these items, and likes them. Members read only the trained ones."""
    spec, n_trained = live.loaded.hybrid.spec if live.loaded else None, live.catalogue.n_trained
    value = spec.high if spec and spec.feedback != "implicit" else np.nan
    return Profiles.of_items(
        [column for column in columns if with_new or column < n_trained], value, time.time()
    )


def _scorer(live: ServingState, options: Selection, columns: list[int]) -> Scorer | None:
    """None if nothing is known to go with these items."""
    weights, loaded = _weights(live, options), live.loaded
    if loaded is None:
        return None
    if options.model not in (None, TOGETHER) or not weights:
        return RankingBlend(loaded.hybrid, weights or live.blends.ranking)
    blend = CartBlend.of(
        loaded.hybrid,
        loaded.version.related,
        columns,
        lambda item: described_like(live, item).scores,
        weights,
    )
    return blend if blend.has_evidence(columns) else None


def _weights(live: ServingState, options: Selection) -> Weights:
    """The shares that were asked for, in which `together` stands for the version's own."""
    own = live.loaded.version.related.together_weights if live.loaded else {}
    if options.model in (None, TOGETHER) and not options.weights:
        return own
    if options.model or not options.weights:
        return live.weights("ranking", options.model)
    whole = sum(options.weights.values())
    members = {name: share / whole for name, share in options.weights.items() if name != TOGETHER and share}
    live.weights("ranking", None, members)  # refuses a name that is no member
    for name, weight in own.items() if options.weights.get(TOGETHER) else ():
        members[name] = members.get(name, 0) + weight * options.weights[TOGETHER] / whole
    return members


def _likeness(live: ServingState, columns: list[int]) -> Floats:
    """By column: how far an item is described like the cart's."""
    scores = np.zeros(live.catalogue.width, np.float32)
    for column in columns[-DESCRIBED:]:
        alike = described_like(live, column).scores
        scores[: len(alike)] += alike
    return scores


def _by_description(live: ServingState, columns: list[int], favourites: FixedScores) -> FixedScores:
    """The items that are described like the cart's. Favourites fill the rest of the list."""
    scores = _likeness(live, columns)
    if not scores.any():
        return favourites
    scores[: len(favourites.scores)] += favourites.shares() / 1000
    return FixedScores(CONTENT, scores)
