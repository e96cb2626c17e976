"""Checks of filters and scenarios before they are stored, since a wrong name would spoil every list."""

from collections.abc import Iterable

import orjson
from sqlalchemy import Connection, Text, cast, func, select

from app.configuration import Configuration
from app.db.control.experiments import list_experiments
from app.db.control.state import read_state
from app.db.control.versions import read_version
from app.db.core.bulk import among
from app.db.tables import items
from app.errors import Conflict, Invalid
from app.filters import Filter, check_types
from app.items.facts import FactList
from app.items.table import CATEGORIES
from app.list_options import BUILT_IN_FIELDS, Scenario, model_names

_SAMPLED_ITEMS = 5_000


def check_filter(connection: Connection, conditions: Filter, field: str) -> None:
    for name in conditions.keys() - {CATEGORIES}:
        check_types(name, conditions[name], _types_of(connection, name, field), f"{field}.{name}")


def check_scenarios(connection: Connection, before: Configuration, after: Configuration) -> None:
    """Only what has changed is checked, so that an item deleted since does not block an edit elsewhere."""
    for experiment in list_experiments(connection, running=True):
        if experiment.scenario not in after.scenarios:
            raise Conflict(
                f"scenarios: the experiment {experiment.name!r} is running on {experiment.scenario!r}. "
                "Keep that scenario, or stop the experiment first.",
                "scenarios",
            )
    for name, scenario in after.scenarios.items():
        old = before.scenarios.get(name, Scenario())
        changed = {option: value for option, value in scenario if value != getattr(old, option)}
        changed["pin"] = [item for item in scenario.pin if item not in old.pin]
        check_options(connection, after, Scenario.model_construct(**changed), f"scenarios.{name}")


def check_options(
    connection: Connection, configuration: Configuration, options: Scenario, field: str
) -> None:
    check_filter(connection, options.filter or {}, f"{field}.filter")
    for boost in options.boost or ():
        check_filter(connection, boost.filter, f"{field}.boost")
    for option, names in (
        ("limit_per", options.limit_per or ()),
        ("fields", set(options.fields) - BUILT_IN_FIELDS),
    ):
        for name in set(names) - {CATEGORIES}:
            _types_of(connection, name, f"{field}.{option}")
    stored = set(connection.scalars(select(items.c.id).where(among(connection, items.c.id, options.pin))))
    if unknown := [item for item in options.pin if item not in stored]:
        raise Invalid(f"{field}.pin: there is no item {unknown[0]!r}.", f"{field}.pin")
    if options.model:
        _check_models(connection, configuration, [options.model], f"{field}.model")
    _check_models(connection, configuration, options.weights or (), f"{field}.weights")


def _check_models(
    connection: Connection, configuration: Configuration, names: Iterable[str], field: str
) -> None:
    """They may be the live version's members or, ahead of training, the configuration's."""
    live = read_state(connection).active_version
    members = [
        *(read_version(connection, live).summary["members"] if live else ()),
        *(configuration.models or ()),
    ]
    known = model_names(members)
    for name in names:
        if name not in known:
            raise Invalid(f"{field}: {name!r} is none of the models: {', '.join(sorted(known))}.", field)


def _types_of(connection: Connection, name: str, field: str) -> frozenset[str]:
    """Refuses an attribute that no item has. Before any item has attributes, there is no telling."""
    described = select(items.c.attributes).where(items.c.attributes.is_not(None))
    text = cast(items.c.attributes, Text)
    # Unlike LIKE and JSON paths, this means the same on both databases for any name.
    has_it = func.replace(text, f"{orjson.dumps(name).decode()}:", "") != text
    found = connection.scalars(described.where(has_it).limit(_SAMPLED_ITEMS)).all()
    if not found and connection.execute(described.limit(1)).first():
        raise Invalid(
            f"{field}: no item has the attribute {name!r}. Correct the name, or add it to the items first.",
            f"{field}.{name}",
        )
    facts = FactList()
    facts.add(0, 0, [(name, attributes[name]) for attributes in found if name in attributes])
    return facts.index().types(name)
