"""Order lines, guests' lines, and the records of erasures and deletions."""

import secrets
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

Identifier = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    for column in _details():
        op.add_column("medley_ratings", column)
    _number_events()
    _create_events("medley_guest_lines", "order_key")
    op.add_column("medley_users", sa.Column("first_key", sa.BigInteger))
    op.add_column("medley_tombstones", sa.Column("first_key", sa.BigInteger))
    op.add_column("medley_tombstones", sa.Column("merged", sa.Boolean, nullable=False, server_default="0"))
    op.execute("UPDATE medley_tombstones SET first_key = key WHERE side = 'user'")
    op.add_column("medley_state", sa.Column("digest_key", sa.Text))
    op.execute(sa.text("UPDATE medley_state SET digest_key = :key").bindparams(key=secrets.token_hex(32)))
    op.add_column("medley_imports", sa.Column("started", sa.BigInteger, nullable=False, server_default="0"))
    op.add_column(
        "medley_imports", sa.Column("restore_erased", sa.Boolean, nullable=False, server_default="0")
    )
    lease = op.create_table(
        "medley_import_lease",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("holder", sa.Text),
        sa.Column("until", sa.Double, nullable=False),
    )
    op.bulk_insert(lease, [{"id": 1, "until": 0}])
    op.create_table(
        "medley_former_users",
        sa.Column("key", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("digest", sa.BigInteger, nullable=False, index=True),
        sa.Column("until", sa.BigInteger, nullable=False),
        sa.Column("merged_into", sa.BigInteger, index=True),
    )
    op.create_table(
        "medley_overrides",
        sa.Column("kind", Identifier, primary_key=True),
        sa.Column("first", sa.BigInteger, primary_key=True),
        sa.Column("second", sa.BigInteger, primary_key=True),
        sa.Column("time", sa.BigInteger, nullable=False, index=True),
        sqlite_with_rowid=False,
    )


def _number_events() -> None:
    """Adds `place` to the primary key. PostgreSQL builds one index for that, and SQLite copies the table."""
    if op.get_bind().dialect.name == "sqlite":
        op.rename_table("medley_events", "medley_events_0003")
        _create_events("medley_events", "user_key")
        key = "user_key, item_key, event, time"
        op.execute(f"INSERT INTO medley_events ({key}) SELECT {key} FROM medley_events_0003")
        op.drop_table("medley_events_0003")
        return
    # A limit that the server sets for ordinary queries would stop the upgrade of a large table.
    op.execute("SET LOCAL statement_timeout = 0")
    for column in (_place(), _posted(), *_details()):
        op.add_column("medley_events", column)
    op.drop_constraint("medley_events_pk", "medley_events")
    op.create_primary_key(
        "medley_events_pk", "medley_events", ["user_key", "item_key", "event", "time", "place"]
    )


def _create_events(name: str, owner: str) -> None:
    op.create_table(
        name,
        sa.Column(owner, sa.BigInteger),
        sa.Column("item_key", sa.BigInteger),
        sa.Column("event", Identifier),
        sa.Column("time", sa.BigInteger),
        _place(),
        _posted(),
        *(column for column in _details() if column.name != owner),
        sa.PrimaryKeyConstraint(owner, "item_key", "event", "time", "place"),
        sqlite_with_rowid=False,
    )


def _place() -> sa.Column[Any]:
    return sa.Column("place", sa.Integer, nullable=False, server_default="0")


def _posted() -> sa.Column[Any]:
    return sa.Column("posted", sa.Boolean, nullable=False, server_default="0")


def _details() -> list[sa.Column[Any]]:
    return [
        sa.Column("order_key", sa.BigInteger),
        sa.Column("order_id", sa.Text),
        sa.Column("quantity", sa.Double),
        sa.Column("value", sa.Double),
        sa.Column("attribution", sa.Text),
    ]
