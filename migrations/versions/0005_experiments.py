"""Experiments, and the users who are in them."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

Identifier = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "medley_experiments",
        sa.Column("name", Identifier, primary_key=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("scenario", "goal", "metric", "salt")),
        sa.Column("arms", sa.JSON, nullable=False),
        sa.Column("started_at", sa.BigInteger, nullable=False),
        sa.Column("stopped_at", sa.BigInteger),
        sa.Column("kept", sa.Text),
    )
    op.create_table(
        "medley_exposures",
        sa.Column("experiment", Identifier, primary_key=True),
        sa.Column("user_id", Identifier, primary_key=True),
        sa.Column("arm", sa.Integer, nullable=False),
        sa.Column("time", sa.BigInteger, nullable=False),
        sa.Column("revision", sa.BigInteger, index=True),
        sqlite_with_rowid=False,
    )
