"""Shows and changes the stored configuration."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import Connection, select

from app.configuration import Configuration
from app.db.control.list_checks import check_filter, check_scenarios
from app.db.control.state import advance, read_configuration, read_state
from app.db.control.versions import read_plan
from app.db.tables import ratings
from app.errors import Conflict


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
        check_filter(connection, after.default_filter, "default_filter")
    if after.scenarios != before.scenarios:
        check_scenarios(connection, before, after)
    if after.chosen != before.chosen:
        advance(connection, configuration=after.chosen)
    return after


def _check_stored_ratings(connection: Connection, low: float, high: float) -> None:
    # The scale that training found leaves out stray ratings, and must be accepted when it is sent back.
    if (low, high) == show_configuration(connection, resolved=True).rating_scale:
        return
    outside = connection.scalar(select(ratings.c.rating).where(~ratings.c.rating.between(low, high)).limit(1))
    if outside is not None:
        raise Conflict(
            f"rating_scale: a stored rating of {outside:.15g} lies outside {low:.15g} to {high:.15g}. "
            "Widen the scale, or correct such ratings first.",
            "rating_scale",
        )
