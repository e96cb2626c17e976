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
    reason: str | None  # why it has this status, or what to know about it
    fingerprint: str  # of the configuration that it was trained with
    revision: int  # this and the next two: the state's counters at its snapshot
    changed_rows: int
    last_user_key: int
    summary: dict[str, Any]  # rows, users, items, members, seconds, bytes, rmse, ndcg
    gains: dict[str, Any]  # over the baselines, for the gate
    created_at: float  # Unix seconds
    activated_at: float | None = None
    rolled_back_to: bool = False


# A version that is no longer listed stays on record until its folder is gone. If it was live and has no
# successor it stays after that too, so that the gate has something to compare with.
_DELETING, _DELETED = "deleting", "deleted"
_IS_LISTED = versions.c.status.not_in((_DELETING, _DELETED))
_READ_ALL = select(*(versions.c[field.name] for field in fields(VersionRow)))
_READ = _READ_ALL.where(_IS_LISTED)
_WITHDRAWN = "It held the rows of an erased user."
_IS_WITHDRAWN = ~_IS_LISTED & (versions.c.reason == _WITHDRAWN)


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
    return dict(_one(connection, select(versions.c.report).where(_IS_LISTED), name).report)


def set_status(connection: Connection, name: str, status: Status, reason: str | None) -> None:
    listed = update(versions).where(versions.c.name == name, _IS_LISTED)
    connection.execute(listed.values(status=status, reason=reason))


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
    connection.execute(delete(versions).where(versions.c.status == _DELETED))
    connection.execute(update(versions).where(_IS_WITHDRAWN).values(reason=None))
    state.set_active_version(connection, name)


def unlist_versions(connection: Connection, names: list[str]) -> None:
    """The first step of deleting them. Without the live one, lists are fallbacks."""
    active = state.read_state(connection).active_version
    for name in names:
        gone: dict[str, Any] = {
            "status": _DELETING,
            "report": {},
            "reason": _WITHDRAWN if name == active else None,
        }
        connection.execute(update(versions).where(versions.c.name == name).values(gone))
    if active in names:
        state.set_active_version(connection, None)


def undeleted_versions(connection: Connection) -> list[str]:
    """Those that are no longer listed, and whose folders may remain."""
    return list(connection.scalars(select(versions.c.name).where(versions.c.status == _DELETING)))


def forget_version(connection: Connection, name: str) -> None:
    """The last step of deleting it, once its folder is gone."""
    unlisted = (versions.c.name == name) & ~_IS_LISTED
    connection.execute(update(versions).where(unlisted).values(status=_DELETED))
    connection.execute(delete(versions).where(unlisted, versions.c.reason.is_(None)))


def withdrawn_version(connection: Connection) -> VersionRow | None:
    """The version that was live when an erasure deleted it, until another goes live."""
    row = connection.execute(_READ_ALL.where(_IS_WITHDRAWN)).first()
    return VersionRow(*row) if row else None


def first_erasure_since(connection: Connection, row: VersionRow) -> float | None:
    """When the first of the version's users was erased, in Unix seconds. Only those with feedback count."""
    return _erasure_time(
        connection,
        func.min,
        tombstones.c.revision > row.revision,
        tombstones.c.first_key <= row.last_user_key,
    )


def last_erasure_before(connection: Connection, moment: float) -> float | None:
    return _erasure_time(connection, func.max, tombstones.c.time <= int(moment * 1e6))


def _erasure_time(connection: Connection, pick: Any, *conditions: Any) -> float | None:
    micros = connection.scalar(
        select(pick(tombstones.c.time)).where(tombstones.c.side == "user", ~tombstones.c.merged, *conditions)
    )
    return None if micros is None else float(micros / 1e6)


def _one(connection: Connection, query: Any, name: str) -> Any:
    row = connection.execute(query.where(versions.c.name == name)).first()
    if row is None:
        raise NotFound(f"There is no version {name!r}. GET /models lists the ones that are kept.")
    return row
