"""Reads the records of an earlier format as this release's. The files themselves are never rewritten.

A version must keep serving the lists that it did, so a field that it lacks gets the value which gives those.
"""

from collections.abc import Callable
from typing import Any

Fields = dict[str, Any]  # as the manifest encodes them
Upgrade = Callable[[str, Fields], tuple[str, Fields]]

_CLASSES = {"Rules": "FeedbackSpec", "Crowd": "UserIndex"}
_FIELDS = {
    "Hybrid": {"rules": "spec"},
    "Validation": {"rules": "spec", "doubts": "uncertainty", "item_doubts": "item_uncertainty"},
}


def as_stored(name: str, fields: Fields) -> tuple[str, Fields]:
    return name, fields


def from_format_1(name: str, fields: Fields) -> tuple[str, Fields]:
    if name == "Version":
        fields = fields | {
            "events": _event_rules(fields["events"]["dict"]),
            "related": _related(fields["hybrid"]["fields"]),
        }
    if name == "BayesianMF":
        fields = fields | {"list_vectors": fields["user_vectors"]}
    renamed = _FIELDS.get(name, {})
    return _CLASSES.get(name, name), {renamed.get(field, field): node for field, node in fields.items()}


def _event_rules(listed: list[tuple[str, Fields]]) -> Fields:
    """Format 1 matched the listed names as spelled, and read any other event as a purchase."""
    by_name = [
        [name, {"class": "Meaning", "fields": {"label": "configured", **rule["dump"]}}]
        for name, rule in listed
    ]
    fields = {"by_name": {"dict": by_name}, "by_letters": {"dict": []}, "by_pattern": {"tuple": []}}
    return {"class": "EventRules", "fields": fields}


def _related(hybrid: Fields) -> Fields:
    """Format 1 asked its members for similar items and for carts, and favoured the items with most hits."""
    kinds = {name: model["fields"]["config"]["config"]["kind"] for name, model in hybrid["members"]["dict"]}
    ranking = dict(hybrid["learned"]["fields"]["ranking"]["dict"])

    def evenly(names: list[str]) -> Fields:
        return {"dict": [[name, 1 / len(names)] for name in names]}

    def of(*wanted: str) -> list[str]:
        return [name for name, kind in kinds.items() if kind in wanted]

    others = sorted(of("ease", "sequence", "mf", "bayesian_mf"), key=lambda name: -ranking.get(name, 0.0))
    comparers = of("item_knn", "implicit_als") or others[:1]
    fields = {
        "counts": dict(hybrid["baselines"]["dict"])["popular"]["fields"]["scores"],
        "together_weights": evenly(comparers or of("user_knn")),
        "similar_weights": evenly(comparers),
        "favours_bestsellers": True,
    }
    return {"class": "Related", "fields": fields}
