"""From the options of a request to the pipeline that answers it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from app import list_options
from app.errors import Invalid
from app.list_options import ListOptions, Selection
from app.serving.predictions import is_implicit
from app.serving.state.filters import check_filter, check_names
from app.serving.state.serving_state import ServingState, leaving_out
from models.kernels.arrays import Ints
from models.pipeline.query import Query, Restriction, Seen
from models.pipeline.rules import Boost, Rules
from models.pipeline.scorers import FixedScores, RankingBlend, RatingBlend, Scorer
from models.pipeline.stages import Pipeline


def personal_pipeline(live: ServingState, options: ListOptions, candidates: Ints | None = None) -> Pipeline:
    """For users' own lists, among all items or only these columns."""
    by_rating = options.rank_by == "rating"
    if by_rating and is_implicit(live):
        raise Invalid("rank_by: the feedback is implicit, so there are no ratings to order by.", "rank_by")
    weights = live.weights("rating" if by_rating else "ranking", options.model, options.weights)
    seen = seen_rule(options)
    blend = RatingBlend if by_rating else partial(RankingBlend, skips_seen=seen == "skip")
    pipeline = build_pipeline(
        live,
        options,
        blend(live.loaded.hybrid, weights) if live.loaded and weights else None,
        live.fallback(options.model, by_rating),
        only_among(live, candidates),
        seen,
    )
    # One model alone gives its own scores, also to the items that it knows nothing of.
    new = None if by_rating else live.catalogue.new_items
    return replace(pipeline, new_items=new) if new and options.model in (None, new.name) else pipeline


def only_among(live: ServingState, candidates: Ints | None) -> list[Restriction]:
    return [] if candidates is None else [leaving_out(~live.catalogue.among(candidates))]


def seen_rule(options: ListOptions) -> Seen:
    return "only" if options.only_seen else "include" if options.include_seen else "skip"


def build_pipeline(
    live: ServingState,
    options: Selection,
    scorer: Scorer | None,
    fallback: FixedScores,
    restrictions: Sequence[Restriction] = (),
    seen: Seen = "skip",
) -> Pipeline:
    """Every kind of list differs only in how it scores, and shares the filters and rules."""
    check_options(live, options)
    return Pipeline(
        Query(seen, options.offset, options.n, options.diversity),
        scorer,
        fallback,
        [*live.restrictions(options), *restrictions],
        _rules(live, options),
    )


def check_options(live: ServingState, options: Selection) -> None:
    """Refuse what a request itself misspells. A scenario was checked when it was stored."""
    catalogue = live.catalogue
    check_names(catalogue, options.filter or (), "filter")
    check_names(catalogue, (name for boost in options.boost or () for name in boost.filter), "boost")
    check_names(catalogue, options.limit_per or (), "limit_per")
    if options.pin:
        for place in np.flatnonzero(catalogue.find(options.pin) < 0):
            raise Invalid(f"pin: there is no item {options.pin[place]!r}.", "pin")


def _rules(live: ServingState, options: Selection) -> Rules:
    pins = live.catalogue.find(options.pin).tolist() if options.pin else []
    return Rules(
        [_boost(live, boost) for boost in options.boost or ()],
        [column for column in dict.fromkeys(pins) if column >= 0],
        options.limit_per or {},
        options.explore,
        live.unsold if options.explore else None,
    )


def _boost(live: ServingState, boost: list_options.Boost) -> Boost:
    check_filter(live.catalogue, boost.filter, "boost")
    masks = (live.matching(name, condition) for name, condition in boost.filter.items())
    return Boost(
        f"boost {boost.model_dump_json()}", boost.by, reduce(np.logical_and, masks, live.catalogue.listed)
    )
