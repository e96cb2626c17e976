"""What the two lists of an item's page share."""

from app.errors import NotFound
from app.serving.replies import Reason, Recommendations, SimilarItems
from app.serving.state.serving_state import ServingState


def require_column(live: ServingState, item: str) -> int:
    column = live.catalogue.column(item)
    if column < 0:
        raise NotFound(f"There is no item {item!r}.", "item")
    return column


def item_reply(item: str, listed: Recommendations, model: str | None, reason: Reason | None) -> SimilarItems:
    """A `reason` marks the list as a fallback."""
    reply: SimilarItems = {
        "item": item,
        "source": "fallback" if reason else "personal",
        "model": model,
        "model_version": listed["model_version"],
        "items": listed["items"],
    }
    if reason:
        reply["reason"] = reason
    if "unknown_categories" in listed:
        reply["unknown_categories"] = listed["unknown_categories"]
    if "why_not" in listed:
        reply["why_not"] = listed["why_not"]
    return reply
