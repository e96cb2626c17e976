"""Alembic's entry point. `app.db.core.schema` hands over a connection that already holds the lock."""

from alembic import context

from app.db.core.schema import VERSION_TABLE
from app.db.tables import metadata

context.configure(
    connection=context.config.attributes["connection"], target_metadata=metadata, version_table=VERSION_TABLE
)
context.run_migrations()
