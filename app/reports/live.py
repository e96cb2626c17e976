"""The live version's report, and the items that a stored report mentions by key."""

from app.db import tables
from app.db.control.state import read_state
from app.db.control.versions import read_report
from app.db.core.bulk import look_up
from app.db.core.database import Connection, Database
from app.errors import Conflict
from models.evaluation.schema import MapItem, Report


def live_report(database: Database) -> Report:
    with database.snapshot() as connection:
        state = read_state(connection)
        if state.active_version is None:
            raise Conflict(
                "There is no model to report on yet. Train one with POST /train or `medley train`."
            )
        report = with_item_names(
            connection, Report.model_validate(read_report(connection, state.active_version))
        )
    pinned = [
        f"The {task} weights are pinned, but the hybrid's figures here are for the learned weights. "
        "POST /hybrid/preview measures others."
        for task in state.pins
    ]
    live = {"model_version": state.active_version, "pinned": list(state.pins), "notes": pinned + report.notes}
    return report.model_copy(update=live)


def with_item_names(connection: Connection, report: Report) -> Report:
    """Ids and titles as they are now. An item that was deleted has neither."""
    keys = [item.key for item in report.item_map.items] if report.item_map else []
    items = [MapItem()] * len(keys)
    for place, item, title in look_up(connection, tables.items, {"key": keys}, "id", "title"):
        items[place] = MapItem(item=item, title=title)
    return report.with_items(items)
