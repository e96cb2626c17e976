"""Brings a database's tables up to this release."""

from importlib.resources import files

from sqlalchemy import Connection, column, inspect, select, table

from app.errors import Conflict

VERSION_TABLE = "medley_alembic_version"


def is_current(connection: Connection) -> bool:
    """Goes by the scripts' names (`0001_data.py`), since importing Alembic would slow every start."""
    scripts = (files("migrations") / "versions").iterdir()
    known = sorted(script.name.partition("_")[0] for script in scripts if script.name[0].isdigit())
    if not inspect(connection).has_table(VERSION_TABLE):
        return False
    found = connection.scalar(select(column("version_num")).select_from(table(VERSION_TABLE)))
    if found is not None and found not in known:
        raise Conflict(
            f"This database comes from a newer release of Medley (schema {found}; this release knows up to "
            f"{known[-1]}). Upgrade Medley, or restore a backup made by this release."
        )
    return bool(found == known[-1])


def upgrade(connection: Connection) -> None:
    """Run the missing migrations within the caller's transaction."""
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "migrations:.")
    command.upgrade(config, "head")
