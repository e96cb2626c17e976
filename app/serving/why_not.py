"""Why an item is not in a list."""

import numpy as np

from app.serving.filters import matching
from app.serving.live import Live
from app.serving.options import ListOptions
from app.serving.pages import POOL, Pager
from app.serving.ranking import Histories, Ranker
from app.serving.replies import WhyNot


def why_not(live: Live, options: ListOptions, ranker: Ranker, user: Histories, item: str) -> WhyNot:
    """The first rule that keeps the item out of this user's list or, if none does, its rank."""
    [column] = live.catalogue.find([item]).tolist()
    if column < 0:
        return {"item": item, "status": "unknown", "detail": "There is no such item."}
    if not live.catalogue.listed[column]:
        return {"item": item, "status": "hidden", "detail": "It is hidden."}
    seen = user.whole.items[user.whole.seen & (not options.include_seen)]
    if column in seen:
        detail = "The user has rated it or acted on it. include_seen keeps such items."
        return {"item": item, "status": "seen", "detail": detail}
    if failed := _failed_condition(live, options, column):
        return {"item": item, "status": "filtered", "detail": f"It does not meet {failed}."}
    if not ranker.allowed[column]:
        detail = "The request leaves it out, through exclude, items or candidates."
        return {"item": item, "status": "excluded", "detail": detail}

    scores, _ = ranker.score(user.scored)
    score, rivals = scores[0, column], ranker.allowed & ~live.catalogue.among(seen)
    ahead = (scores[0] > score) | ((scores[0] == score) & (np.arange(len(rivals)) < column))
    place = int(np.count_nonzero(ahead & rivals))
    if options.diversity:
        pool = Pager(live, place - place % POOL, POOL, options.diversity)
        [columns] = ranker.top(scores, user, pool.depth)
        place = pool.offset + pool.page(columns.tolist(), scores[0, columns].tolist())[0].index(column)
    return {
        "item": item,
        "status": "listed" if 0 <= place - options.offset < options.n else "ranked",
        "detail": f"It ranks {place + 1:,} of the {np.count_nonzero(rivals):,} items that qualify.",
        "rank": place + 1,
        "score": float(score),
    }


def _failed_condition(live: Live, options: ListOptions, column: int) -> str | None:
    if options.category and not set(options.category) & set(live.catalogue.record(column).categories):
        return "category"
    filters = {"filter": options.filter, "default_filter": live.state.configuration.default_filter}
    for source, conditions in filters.items():
        for name, condition in (conditions or {}).items():
            if not matching(live.catalogue, name, condition)[column]:
                return f"{source}'s condition on {name!r}"
    return None
