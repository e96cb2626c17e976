"""Every table. Each name starts with `medley_`, so that a database can be shared."""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

metadata = MetaData(
    naming_convention={
        "pk": "%(table_name)s_pk",
        "ix": "%(table_name)s_by_%(column_0_N_name)s",
        "uq": "%(table_name)s_unique_%(column_0_N_name)s",
        "fk": "%(table_name)s_%(column_0_N_name)s_fk",
    }
)

# In SQLite only INTEGER makes a primary key the row's own address. It has 64 bits there too.
Key = BigInteger().with_variant(Integer, "sqlite")
# Ids are only ever compared for equality, which bytes do faster than a language's rules.
Identifier = Text().with_variant(Text(collation="C"), "postgresql")

# One row. Writers lock it first, so its counters rise in the order of commits.
state = Table(
    "medley_state",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("database_id", Text, nullable=False),
    Column("active_version", Text),
    Column("pins", JSON, nullable=False),
    Column("configuration", JSON, nullable=False),
    Column("revision", BigInteger, nullable=False),
    Column("catalogue_revision", BigInteger, nullable=False),
    Column("changed_rows", BigInteger, nullable=False),
    # Keys are counted out from here: 1, 2, ... in order of first mention, and never twice.
    Column("last_user_key", BigInteger, nullable=False),
    Column("last_item_key", BigInteger, nullable=False),
    # The secret with which ids are hashed in `former_users` and `overrides`.
    Column("digest_key", Text),
)

users = Table(
    "medley_users",
    metadata,
    Column("key", Key, primary_key=True, autoincrement=False),
    Column("id", Identifier, nullable=False, unique=True),
    # Rises whenever the user's ratings or events change; 0 until they have had any.
    Column("revision", BigInteger, nullable=False, server_default="0"),
    Column("reputation", Double),
    Column("attributes", JSON(none_as_null=True)),
    # After a merge: the lowest key under which any of the user's feedback was stored.
    Column("first_key", BigInteger),
)

items = Table(
    "medley_items",
    metadata,
    Column("key", Key, primary_key=True, autoincrement=False),
    Column("id", Identifier, nullable=False, unique=True),
    # The state's revision when the item was created or last changed.
    Column("revision", BigInteger, nullable=False, index=True),
    Column("hidden", Boolean, nullable=False, server_default="0"),
    Column("importance", Double),
    # The title without case or accents. SQLite can fold only ASCII by itself.
    Column("search_text", Text),
    Column("title", Text),
    Column("categories", JSON(none_as_null=True)),
    Column("attributes", JSON(none_as_null=True)),
    Column("description", Text),
)

# What remains of a deleted item or an erased user, so that workers and versions can drop the key.
tombstones = Table(
    "medley_tombstones",
    metadata,
    Column("side", Text, primary_key=True),  # "user" or "item"
    Column("key", BigInteger, primary_key=True),
    Column("revision", BigInteger, nullable=False, index=True),  # the state's
    Column("time", BigInteger, nullable=False),
    # The lowest key under which a version may hold an erased user's feedback or trust. NULL if they had none.
    Column("first_key", BigInteger),
    Column("merged", Boolean, nullable=False, server_default="0"),  # into another user, and so not erased
)

# Users who were erased or merged, so that an import does not bring them back.
former_users = Table(
    "medley_former_users",
    metadata,
    Column("key", BigInteger, primary_key=True, autoincrement=False),
    Column("digest", BigInteger, nullable=False, index=True),  # a keyed hash of the id
    Column("until", BigInteger, nullable=False),  # the id's rows up to this time were theirs
    Column("merged_into", BigInteger, index=True),  # a user's key, or NULL after an erasure
)

# Recent deletes, which an import that began before them must not undo. `first` and `second` are hashed ids.
overrides = Table(
    "medley_overrides",
    metadata,
    Column("kind", Identifier, primary_key=True),  # an `overrides.Subject`
    Column("first", BigInteger, primary_key=True),
    Column("second", BigInteger, primary_key=True),  # 0 for a user or an item
    Column("time", BigInteger, nullable=False, index=True),
    sqlite_with_rowid=False,
)


def _details() -> list[Column[Any]]:
    return [
        Column("order_key", BigInteger),  # a hash of `order_id`
        Column("order_id", Text),
        Column("quantity", Double),  # NULL counts as 1
        Column("value", Double),
        Column("attribution", Text),
    ]


def _events(name: str, owner: str) -> Table:
    return Table(
        name,
        metadata,
        Column(owner, BigInteger, primary_key=True),
        Column("item_key", BigInteger, primary_key=True),
        Column("event", Identifier, primary_key=True),
        Column("time", BigInteger, primary_key=True),
        # Tells apart the rows of one file or request that agree in all of the above: 0, 1, ...
        Column("place", Integer, primary_key=True, server_default="0"),
        Column("posted", Boolean, nullable=False, server_default="0"),  # and not imported
        *(column for column in _details() if column.name != owner),
        sqlite_with_rowid=False,
    )


# Feedback has no index by item and no foreign keys: either would make a bulk write touch a page for nearly
# every row. The few queries by item probe the primary key once per user instead.
# Times are Unix microseconds, or `records.UNDATED`.
ratings = Table(
    "medley_ratings",
    metadata,
    Column("user_key", BigInteger, primary_key=True),
    Column("item_key", BigInteger, primary_key=True),
    Column("rating", Double, nullable=False),
    Column("time", BigInteger, nullable=False),
    *_details(),
    sqlite_with_rowid=False,
)
events = _events("medley_events", "user_key")
guest_lines = _events("medley_guest_lines", "order_key")

# Running counts of feedback, kept by every write, so that statistics never read the rows themselves.
tallies = Table(
    "medley_tallies",
    metadata,
    Column("series", Identifier, primary_key=True),
    Column("bucket", Double, primary_key=True),
    Column("total", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)


def _graph(name: str) -> Table:
    return Table(
        name,
        metadata,
        Column("source_key", BigInteger, primary_key=True),
        Column("target_key", BigInteger, primary_key=True),
        Column("weight", Double, nullable=False),
        Index(f"{name}_by_target_key", "target_key"),
        sqlite_with_rowid=False,
    )


trust = _graph("medley_trust")
links = _graph("medley_links")

jobs = Table(
    "medley_jobs",
    metadata,
    Column("id", Key, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("status", Text, nullable=False, index=True),
    Column("parameters", JSON, nullable=False),
    Column("progress", Double, nullable=False, default=0.0),
    Column("stage", Text),
    Column("result", JSON(none_as_null=True)),
    Column("error", Text),
    Column("transient", Boolean, nullable=False, default=False),
    Column("cancel_requested", Boolean, nullable=False, default=False),
    Column("attempt", Integer, nullable=False, default=0),
    Column("lapses", Integer, nullable=False, default=0),
    # Set while a trainer works on the job, which can outlast its cancellation by a moment.
    Column("lane", Text, unique=True),
    Column("lease_until", Double),
    Column("created_at", Double, nullable=False),
    Column("started_at", Double),
    Column("finished_at", Double),
    sqlite_autoincrement=True,
)

versions = Table(
    "medley_versions",
    metadata,
    Column("name", Text, primary_key=True),
    Column("job_id", BigInteger, nullable=False),
    Column("trigger", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("reason", Text),
    Column("fingerprint", Text, nullable=False),
    Column("revision", BigInteger, nullable=False),
    Column("changed_rows", BigInteger, nullable=False),
    Column("last_user_key", BigInteger, nullable=False),
    Column("summary", JSON, nullable=False),
    Column("gains", JSON, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("activated_at", Double),
    Column("rolled_back_to", Boolean, nullable=False),
    Column("plan", JSON, nullable=False),
    Column("report", JSON, nullable=False),
)

imports = Table(
    "medley_imports",
    metadata,
    Column("name", Text, primary_key=True),
    Column("started", BigInteger, nullable=False, server_default="0"),
    Column("restore_erased", Boolean, nullable=False, server_default="0"),
)

# One row: who may import into PostgreSQL, and until when by the server's clock, in Unix seconds.
import_lease = Table(
    "medley_import_lease",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("holder", Text),
    Column("until", Double, nullable=False),
)

import_parts = Table(
    "medley_import_parts",
    metadata,
    Column("name", Text, primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("content", Text, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

files = Table(
    "medley_files",
    metadata,
    Column("name", Text, primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("pieces", Integer, nullable=False),
    Column("created_at", Double, nullable=False),  # Unix seconds
    Column("data", LargeBinary, nullable=False),
)

experiments = Table(
    "medley_experiments",
    metadata,
    Column("name", Identifier, primary_key=True),
    Column("scenario", Text, nullable=False),
    Column("goal", Text, nullable=False),
    Column("metric", Text, nullable=False),
    Column("arms", JSON, nullable=False),
    Column("salt", Text, nullable=False),
    Column("started_at", BigInteger, nullable=False),
    Column("stopped_at", BigInteger),
    Column("kept", Text),
)

# Each user's first list in an experiment.
exposures = Table(
    "medley_exposures",
    metadata,
    Column("experiment", Identifier, primary_key=True),
    Column("user_id", Identifier, primary_key=True),
    Column("arm", Integer, nullable=False),
    Column("time", BigInteger, nullable=False),
    # The state's, where a merge gave the user an arm that their id would not.
    Column("revision", BigInteger, index=True),
    sqlite_with_rowid=False,
)

SIDES = {"user": users, "item": items}
GRAPHS = {"trust": trust, "links": links}
