"""What the stages of a pipeline did to an item, for `explain` and `why_not`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from models.data.profiles import Profiles
from models.kernels.arrays import Floats, Ints
from models.pipeline.query import Users
from models.pipeline.rules import Items
from models.pipeline.stages import POOL, Page, Pipeline

Status = Literal[
    "listed", "ranked", "seen", "unseen", "hidden", "filtered", "excluded", "limited", "unrelated"
]

# A limit reads the record of every item that it passes, so the search for a rank ends here.
_DEEPEST_LIMITED = 10_000


class Trace(NamedTuple):
    status: Status
    detail: str
    rank: int | None = None  # from 1
    score: float | None = None


def parts(pipeline: Pipeline, user: Users, page: Page) -> list[dict[str, float]]:
    """For each item of one user's page, the shares that add up to its score."""
    scorer = pipeline.scorer if page.personal else None
    n_scored = scorer.hybrid.n_items if scorer else len(pipeline.fallback.scores)
    shares = scorer.parts(user.scored, np.minimum(page.columns, n_scored - 1)) if scorer else {}
    found, demoted = [], pipeline.demoted(user)
    for place, (column, score) in enumerate(zip(page.columns, page.scores, strict=True)):
        boost = float(pipeline.rules.added[column]) if pipeline.rules.boosts else 0.0
        own = {name: float(each[place]) for name, each in shares.items() if column < n_scored}
        own = own or {pipeline.fallback.name if column < n_scored else "new item": score - boost}
        if scorer and pipeline.new_items and pipeline.new_items.is_new[column]:
            own = {pipeline.new_items.name: score - boost}
        if column in demoted:
            own = {"disliked or returned": score - boost}
        found.append(own | {"boost": boost + own.get("boost", 0.0)} if boost else own)
    return found


def scores_by_history(pipeline: Pipeline, user: Users, columns: Ints) -> Callable[[Profiles], Floats]:
    """How one user's scores for these columns would be with other histories, but for a constant each."""
    scorer, new, own = pipeline.scorer, pipeline.new_items, user.scored
    assert scorer is not None
    is_new = new.is_new[columns] if new else np.zeros(len(columns), np.bool_)
    [slope] = new.place(own, pipeline.widened(scorer.scores(own))) if new and is_new.any() else [0]
    fixed = (columns >= scorer.hybrid.n_items) | np.isin(columns, pipeline.demoted(user))

    def scores(users: Profiles) -> Floats:
        found = scorer.scores_of(np.minimum(columns, scorer.hybrid.n_items - 1), users)
        found[:, fixed] = 0
        if new and slope:
            for batch in scorer.hybrid.batches(users.size):
                found[slice(*batch), is_new] = slope * new.matches(users.span(*batch))[:, columns[is_new]]
        return found

    return scores


def rules_of(pipeline: Pipeline, page: Page, column: int) -> list[str]:
    """The rules that moved an item."""
    boosts = [boost.name for boost in pipeline.rules.boosts if boost.matches[column]]
    return [placement, *boosts] if (placement := page.placement(column)) else boosts


def trace(pipeline: Pipeline, user: Users, column: int, items: Items, seed: int) -> Trace:
    """The first stage that keeps an item out of one user's list or, if none does, its rank."""
    query = pipeline.query
    refusal = next((each for each in pipeline.restrictions if not each.allowed[column]), None)
    if query.seen == "skip" and column in user.seen(0) and not (refusal and refusal.status == "hidden"):
        return Trace("seen", "The user has rated it or acted on it. include_seen keeps such items.")
    if refusal:
        return Trace(refusal.status, refusal.detail)
    eligible = pipeline.eligible(user, 0)
    if not eligible[column]:
        return Trace(
            "unseen", "only_seen lists only what the user has had, and has not disliked or returned."
        )

    def page(offset: int, n: int, diversity: float) -> Page:
        asked = replace(pipeline, query=replace(query, offset=offset, n=n, diversity=diversity))
        return asked.pages(user, asked.rank(user), items, [seed])[0]

    # The list is made ever longer, until the item is in it or never can be.
    length = POOL
    while column not in (whole := page(0, length, 0.0)).columns:
        if whole.arrangement and (group := whole.arrangement.full_group(column)):
            name, limit = group[0], pipeline.rules.limits[group[0]]
            return Trace("limited", f"limit_per allows {limit} for each {name!r}, and others came first.")
        if len(whole.columns) < length:
            return Trace("unrelated", "Nothing relates it to what was asked about.")
        if pipeline.rules.limits and length >= max(_DEEPEST_LIMITED, query.offset + query.n + POOL):
            return Trace("ranked", f"It qualifies, but is not among the first {length:,} under limit_per.")
        length *= 10
    place = whole.columns.index(column)
    score, start = whole.scores[place], place - place % POOL
    if query.diversity:
        place = start + page(start, POOL, query.diversity).columns.index(column)
    detail = f"It ranks {place + 1:,} of the {np.count_nonzero(eligible):,} items that qualify."
    if rules := rules_of(pipeline, whole, column):
        detail += f" It was moved by {' and '.join(rules)}."
    return Trace("listed" if 0 <= place - query.offset < query.n else "ranked", detail, place + 1, score)
