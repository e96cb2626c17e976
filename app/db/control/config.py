"""Shows and changes the stored configuration."""

from collections.abc import Mapping
from typing import Any

import orjson
from sqlalchemy import Connection, Text, cast, func, select

from app.configuration import Configuration
from app.db.control.state import advance, read_configuration, read_state
from app.db.control.versions import read_plan
from app.db.tables import items, ratings
from app.errors import Conflict, Invalid
from app.filters import Filter, check_types
from app.item_facts import FactList
from app.item_table import CATEGORIES

_SAMPLED_ITEMS = 5_000


def show_configuration(connection: Connection, resolved: bool) -> Configuration:
    """With `resolved`, the keys that decide training are those of the live version, if there is one."""
    state = read_state(connection)
    if resolved and state.active_version:
        return state.configuration.patched(read_plan(connection, state.active_version))
    return state.configuration


def patch_configuration(connection: Connection, changes: Mapping[str, Any]) -> Configuration:
    """Replace the top-level keys that are given."""
    before = read_configuration(connection)
    after = before.patched(changes)
    if after.rating_scale and after.rating_scale != before.rating_scale:
        _check_stored_ratings(connection, *after.rating_scale)
    if after.default_filter and after.default_filter != before.default_filter:
        _check_default_filter(connection, after.default_filter)
    if after.chosen != before.chosen:
        advance(connection, configuration=after.chosen)
    return after


def _check_stored_ratings(connection: Connection, low: float, high: float) -> None:
    outside = connection.scalar(select(ratings.c.rating).where(~ratings.c.rating.between(low, high)).limit(1))
    if outside is not None:
        raise Conflict(
            f"rating_scale: a stored rating of {outside:.15g} lies outside {low:.15g} to {high:.15g}. "
            "Widen the scale, or correct such ratings first.",
            "rating_scale",
        )


def _check_default_filter(connection: Connection, conditions: Filter) -> None:
    """A wrong name or type would empty every list. Before any item has attributes, there is no telling."""
    described = select(items.c.attributes).where(items.c.attributes.is_not(None))
    text = cast(items.c.attributes, Text)
    for name in conditions.keys() - {CATEGORIES}:
        # Unlike LIKE and JSON paths, this means the same on both databases for any name.
        has_it = func.replace(text, f"{orjson.dumps(name).decode()}:", "") != text
        found = connection.scalars(described.where(has_it).limit(_SAMPLED_ITEMS)).all()
        if not found and connection.execute(described.limit(1)).first():
            raise Invalid(
                f"default_filter: no item has the attribute {name!r}. "
                "Correct the name, or add it to the items first.",
                f"default_filter.{name}",
            )
        facts = FactList()
        facts.add(0, 0, [(name, attributes[name]) for attributes in found if name in attributes])
        check_types(name, conditions[name], facts.index().types(name), f"default_filter.{name}")
