"""The list of trained versions. A folder that is not listed here is never loaded.

Changes need a `Database.write` connection.
"""

import time
from dataclasses import asdict, dataclass, fields
from typing import Any, Literal

from sqlalchemy import (
    Connection,
    delete,
    func,
    insert,
    select,
    update,
)

from app.db.control import state
from app.db.tables import tombstones, versions
from app.errors import NotFound

Status = Literal["ready", "held_back", "unreadable"]
Trigger = Literal["request", "no_model", "configuration", "repair", "erasure", "changes"]


@dataclass(frozen=True)
class VersionRow:
    """All but the resolved plan and the report, which are large."""

    name: str
    job_id: int
    trigger: Trigger
    status: Status
    reason: str | None  # why it has this status, or went live in spite of the gate
    fingerprint: str  # of the configuration that it was trained with
    revision: int  # this and the next two: the state's counters at its snapshot
    changed_rows: int
    last_user_key: int
    summary: dict[str, Any]  # rows, users, items, members, seconds, bytes, rmse, ndcg
    gains: dict[str, Any]  # over the baselines, for the gate
    created_at: float  # Unix seconds
    activated_at: float | None = None
    rolled_back_to: bool = False


_READ = select(*(versions.c[field.name] for field in fields(VersionRow)))


def add_version(connection: Connection, row: VersionRow, plan: Any, report: Any) -> None:
    connection.execute(insert(versions), asdict(row) | {"plan": plan, "report": report})


def list_versions(connection: Connection) -> list[VersionRow]:
    """Newest first."""
    return [VersionRow(*row) for row in connection.execute(_READ.order_by(versions.c.job_id.desc()))]


def read_version(connection: Connection, name: str) -> VersionRow:
    return VersionRow(*_one(connection, _READ, name))


def read_plan(connection: Connection, name: str) -> dict[str, Any]:
    """The `Plan` with every choice that training made filled in."""
    return dict(_one(connection, select(versions.c.plan), name).plan)


def read_report(connection: Connection, name: str) -> dict[str, Any]:
    return dict(_one(connection, select(versions.c.report), name).report)


def set_status(connection: Connection, name: str, status: Status, reason: str | None) -> None:
    connection.execute(update(versions).where(versions.c.name == name).values(status=status, reason=reason))


def set_live(
    connection: Connection, name: str, rolled_back_to: bool = False, reason: str | None = None
) -> None:
    live = {
        "status": "ready",
        "reason": reason,
        "activated_at": time.time(),
        "rolled_back_to": rolled_back_to,
    }
    connection.execute(update(versions).where(versions.c.name == name).values(live))
    state.set_active_version(connection, name)


def delete_versions(connection: Connection, names: list[str]) -> None:
    connection.execute(delete(versions).where(versions.c.name.in_(names)))
    if state.read_state(connection).active_version in names:
        state.set_active_version(connection, None)


def first_erasure_since(connection: Connection, row: VersionRow) -> float | None:
    """When the first of the version's users was erased, in Unix seconds."""
    return _erasure_time(
        connection,
        func.min,
        tombstones.c.revision > row.revision,
        tombstones.c.key <= row.last_user_key,
    )


def last_erasure_before(connection: Connection, moment: float) -> float | None:
    return _erasure_time(connection, func.max, tombstones.c.time <= int(moment * 1e6))


def _erasure_time(connection: Connection, pick: Any, *conditions: Any) -> float | None:
    micros = connection.scalar(
        select(pick(tombstones.c.time)).where(tombstones.c.side == "user", *conditions)
    )
    return None if micros is None else float(micros / 1e6)


def _one(connection: Connection, query: Any, name: str) -> Any:
    row = connection.execute(query.where(versions.c.name == name)).first()
    if row is None:
        raise NotFound(f"There is no version {name!r}. GET /models lists the ones that are kept.")
    return row
