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
        fields = fields | {"events": _event_rules(fields["events"]["dict"])}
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
