"""The text that comes with every list, and that a row carries back to say which list led to it."""

import re

from app.list_options import SLUG

_PREFIX = "medley:"
_scenario_in = re.compile(f"{_PREFIX}({SLUG})?").fullmatch


def attribution_for(scenario: str | None) -> str:
    """It names no user, so it may stand in a link that is shared."""
    return _PREFIX + (scenario or "")


def scenario_of(attribution: str | None) -> str | None:
    """Empty for a list that had no scenario, and None for a text that did not come from Medley."""
    found = _scenario_in(attribution or "")
    return found and (found[1] or "")
