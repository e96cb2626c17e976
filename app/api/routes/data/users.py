"""Routes for users. Searching and bulk writes live on `/users` itself, so that no id is reserved."""

from typing import Annotated

from fastapi import Query
from pydantic import ConfigDict

from app.api.http.routing import create_router
from app.api.routes.dependencies import CountedDep, ServiceDep
from app.api.routes.parameters import PAGE_SIZE, Batch, Cursor, IdInPath, Limit, check_same_id
from app.db.keys import require_key
from app.db.reads.browsing import UserPage, UserWithTrust, page_users, read_user
from app.db.writes.catalogue import upsert_users
from app.db.writes.counts import Counts
from app.db.writes.removal import erase_user
from app.db.writes.user_merge import Moved, merge_users
from app.records import Id, Name, User, UserFields
from models.strict import Strict

router = create_router("users")


class UserBatch(Strict):
    users: Batch[User]


class UserMerge(Strict):
    model_config = ConfigDict(json_schema_extra={"examples": [{"source": "visit-7", "target": "42"}]})

    source: Id
    """The user to remove, such as a visitor before they logged in."""
    target: Id
    """The user who gets their rows, and who need not exist yet."""


class UserChange(UserFields):
    """`null` clears a field, or removes an attribute."""

    user: Id | None = None
    """If given, the same as in the path."""

    def of(self, user: str) -> User:
        check_same_id("user", user, self.user)
        return User(**self.model_dump(exclude_unset=True) | {"user": user})


@router.get("/users")
def list_users(
    service: ServiceDep,
    search: Annotated[Name | None, Query(description="How the id starts.")] = None,
    limit: Limit = PAGE_SIZE,
    cursor: Cursor = None,
) -> UserPage:
    """Users, in order of first mention."""
    with service.database.read() as connection:
        return page_users(connection, search, limit, cursor)


@router.post("/users")
def add_users(batch: UserBatch, service: ServiceDep) -> Counts:
    """Create or change up to 10,000 users, all or nothing. Only the fields and attributes given change."""
    with service.database.write() as connection:
        return upsert_users(connection, batch.users)


@router.post("/users/merge")
def merge_user(merge: UserMerge, service: CountedDep) -> Moved:
    """Move the source's ratings, events, attributes and trust to the target, and remove the source.

    It is all or nothing, and the next list reflects it. Of two ratings of an item the later stays, and where
    both users have an attribute or an edge, the target's stays.
    """
    with service.database.write() as connection:
        return merge_users(connection, merge.source, merge.target)


@router.get("/users/{user:path}")
def get_user(user: IdInPath, service: CountedDep) -> UserWithTrust:
    """With `GET /ratings?user=`, this is everything that is stored about the user."""
    with service.database.snapshot() as connection:
        return read_user(connection, user)


@router.put("/users/{user:path}")
def put_user(user: IdInPath, fields: UserChange, service: ServiceDep) -> UserWithTrust:
    """Create the user, or replace their reputation and attributes. Their ratings and trust stay."""
    with service.database.write() as connection:
        upsert_users(connection, [fields.of(user)], replace=True)
        return read_user(connection, user)


@router.patch("/users/{user:path}")
def update_user(user: IdInPath, fields: UserChange, service: ServiceDep) -> UserWithTrust:
    """Change the fields and attributes given, of a user who exists."""
    with service.database.write() as connection:
        require_key(connection, "user", user)
        upsert_users(connection, [fields.of(user)])
        return read_user(connection, user)


@router.delete("/users/{user:path}", status_code=204)
def delete_user(user: IdInPath, service: CountedDep) -> None:
    """Erase the user's id, attributes, ratings, events, trust and places in experiments.

    At once, no route returns them or uses them as a neighbour. Versions and files that hold their rows are
    deleted within `retrain.erasure_seconds` of the configuration. Imports leave out their earlier rows.
    """
    with service.database.write() as connection:
        erase_user(connection, user)
    service.database.flush_log()
