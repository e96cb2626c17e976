"""Columns to the entries of a reply."""

from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np

from app.errors import Invalid
from app.items.table import CATEGORIES
from app.serving.replies import Cause, Entry
from app.serving.state.catalogue import Catalogue
from app.serving.state.filters import check_names
from models.data.profiles import Profiles
from models.kernels.arrays import Floats
from models.pipeline.explain import influences

_ALWAYS = ("item", "score", "title")
_RESERVED = (*_ALWAYS, "parts", "because", "rules")
_CAUSES = 3


def stored_fields(catalogue: Catalogue, fields: Sequence[str], computed: Sequence[str] = ()) -> list[str]:
    """Those of the fields asked for that come from an item's record. The caller adds the `computed` ones."""
    if not fields:
        return []
    check_names(catalogue, fields, "fields", also=(*_ALWAYS, *computed))
    for name in catalogue.names.intersection(fields, _RESERVED):
        raise Invalid(
            f"fields: entries have a {name!r} of their own. Rename the attribute to show it.", "fields"
        )
    return [name for name in fields if name not in _ALWAYS and name not in computed]


def entries(
    catalogue: Catalogue, columns: list[int], scores: list[float], fields: Sequence[str]
) -> list[Entry]:
    records = list(map(catalogue.record, columns))
    listed: list[dict[str, Any]] = [
        {"item": record.id, "score": score, "title": record.title}
        for record, score in zip(records, scores, strict=True)
    ]
    for name in fields:
        for entry, record in zip(listed, records, strict=True):
            entry[name] = record.categories if name == CATEGORIES else record.attributes.get(name)
    return cast(list[Entry], listed)


def causes(
    catalogue: Catalogue, user: Profiles, score: Callable[[Profiles], Floats], *, signed: bool
) -> list[list[Cause]]:
    """For each of the scores, the user's items that raise it most or, if `signed`, move it most."""
    columns, drops = influences(user, score)
    weights = (np.abs(drops) if signed else drops) * catalogue.listed[columns, None]
    found: list[list[Cause]] = []
    for target, order in enumerate(np.argsort(-weights.T, kind="stable")[:, :_CAUSES].tolist()):
        chosen = [
            (catalogue.record(int(columns[k])), drops[k, target]) for k in order if weights[k, target] > 1e-5
        ]
        found.append([{"item": item.id, "title": item.title, "effect": float(drop)} for item, drop in chosen])
    return found
