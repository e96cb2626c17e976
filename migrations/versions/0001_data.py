"""Users, items, feedback, graphs and the state row."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Key = sa.BigInteger().with_variant(sa.Integer, "sqlite")
Identifier = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
COUNTERS = ("revision", "catalogue_revision", "changed_rows", "last_user_key", "last_item_key")


def upgrade() -> None:
    state = op.create_table(
        "medley_state",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("database_id", sa.Text, nullable=False),
        sa.Column("active_version", sa.Text),
        sa.Column("pins", sa.JSON, nullable=False),
        sa.Column("configuration", sa.JSON, nullable=False),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in COUNTERS),
    )
    first = {"id": 1, "database_id": secrets.token_hex(16), "pins": {}, "configuration": {}}
    op.bulk_insert(state, [first | dict.fromkeys(COUNTERS, 0)])
    op.create_table(
        "medley_users",
        sa.Column("key", Key, primary_key=True, autoincrement=False),
        sa.Column("id", Identifier, nullable=False, unique=True),
        sa.Column("revision", sa.BigInteger, nullable=False, server_default="0"),
        sa.Column("reputation", sa.Double),
        sa.Column("attributes", sa.JSON),
    )
    op.create_table(
        "medley_items",
        sa.Column("key", Key, primary_key=True, autoincrement=False),
        sa.Column("id", Identifier, nullable=False, unique=True),
        sa.Column("revision", sa.BigInteger, nullable=False, index=True),
        sa.Column("hidden", sa.Boolean, nullable=False, server_default="0"),
        sa.Column("importance", sa.Double),
        sa.Column("search_text", sa.Text),
        sa.Column("title", sa.Text),
        sa.Column("categories", sa.JSON),
        sa.Column("attributes", sa.JSON),
        sa.Column("description", sa.Text),
    )
    op.create_table(
        "medley_tombstones",
        sa.Column("side", sa.Text, primary_key=True),
        sa.Column("key", sa.BigInteger, primary_key=True),
        sa.Column("revision", sa.BigInteger, nullable=False, index=True),
        sa.Column("time", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "medley_ratings",
        sa.Column("user_key", sa.BigInteger, primary_key=True),
        sa.Column("item_key", sa.BigInteger, primary_key=True),
        sa.Column("rating", sa.Double, nullable=False),
        sa.Column("time", sa.BigInteger, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "medley_events",
        sa.Column("user_key", sa.BigInteger, primary_key=True),
        sa.Column("item_key", sa.BigInteger, primary_key=True),
        sa.Column("event", Identifier, primary_key=True),
        sa.Column("time", sa.BigInteger, primary_key=True),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "medley_tallies",
        sa.Column("series", Identifier, primary_key=True),
        sa.Column("bucket", sa.Double, primary_key=True),
        sa.Column("total", sa.BigInteger, nullable=False),
        sqlite_with_rowid=False,
    )
    for graph in ("medley_trust", "medley_links"):
        op.create_table(
            graph,
            sa.Column("source_key", sa.BigInteger, primary_key=True),
            sa.Column("target_key", sa.BigInteger, primary_key=True, index=True),
            sa.Column("weight", sa.Double, nullable=False),
            sqlite_with_rowid=False,
        )
