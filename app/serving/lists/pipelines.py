"""From the options of a request to the pipeline that answers it."""

from collections.abc import Sequence

import numpy as np

from app.errors import Invalid
from app.serving.options import ListOptions
from app.serving.predictions import is_implicit
from app.serving.state.serving_state import ServingState, leaving_out
from models.kernels.arrays import Ints
from models.pipeline.diversity import Likeness, by_labels, by_taste
from models.pipeline.query import Query
from models.pipeline.scorers import RankingBlend, RatingBlend
from models.pipeline.stages import Pipeline


def personal_pipeline(live: ServingState, options: ListOptions, candidates: Ints | None = None) -> Pipeline:
    """For users' own lists, among all items or only these columns."""
    by_rating = options.rank_by == "rating"
    if by_rating and is_implicit(live):
        raise Invalid("rank_by: the feedback is implicit, so there are no ratings to order by.", "rank_by")
    weights = live.weights("rating" if by_rating else "ranking", options.model)
    blend = RatingBlend if by_rating else RankingBlend
    restrictions = live.restrictions(options)
    if candidates is not None:
        restrictions.append(leaving_out(~live.catalogue.among(candidates)))
    return Pipeline(
        Query(options.include_seen, options.offset, options.n, options.diversity),
        blend(live.loaded.hybrid, weights) if live.loaded and weights else None,
        live.fallback(options.model, by_rating),
        restrictions,
    )


def compare(live: ServingState, columns: list[int]) -> Sequence[Likeness]:
    """How alike these items are, for diversity: by their categories, and by who chooses them."""
    categories = [live.catalogue.record(column).categories for column in columns]
    likenesses = [by_labels(categories)] if any(categories) else []
    if live.loaded and (model := live.loaded.taste_model):
        likenesses.append(by_taste(model, np.array(columns), live.catalogue.n_trained))
    return likenesses
