"""Commands for the configuration and the database."""

from pathlib import Path
from typing import Annotated

import typer

commands = typer.Typer()


@commands.command()
def config(
    file: Annotated[
        typer.FileBinaryRead | None,
        typer.Argument(help="JSON with the top-level keys to replace; - is stdin."),
    ] = None,
    resolved: Annotated[
        bool, typer.Option("--resolved", help="Fill in what the live version chose.")
    ] = False,
) -> None:
    """Print the configuration, after applying FILE if one is given."""
    import json

    from app.db.control.config import patch_configuration, show_configuration
    from app.errors import Invalid
    from app.service import Service

    try:
        changes = json.load(file) if file else {}
    except ValueError as error:
        raise Invalid(f"The configuration is not valid JSON: {error}.") from None
    if not isinstance(changes, dict):
        raise Invalid('The configuration must be a JSON object, such as {"rating_scale": [1, 5]}.')
    with Service.open() as service:
        if changes:
            with service.database.write() as connection:
                patch_configuration(connection, changes)
        with service.database.snapshot() as connection:
            typer.echo(show_configuration(connection, resolved).model_dump_json(indent=2))


@commands.command()
def migrate() -> None:
    """Create or upgrade the tables. Other commands do so too when they start."""
    from contextlib import closing

    from app.db.core.database import Database
    from app.settings import Settings

    with closing(Database(Settings())) as database:
        typer.echo("Migrated the database." if database.migrate() else "The database is up to date.")


@commands.command()
def backup(
    file: Annotated[Path | None, typer.Argument(help="By default medley-DATE-TIME.db, here.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace FILE if it exists.")] = False,
) -> None:
    """Copy the SQLite database to FILE. Safe while Medley runs."""
    import time

    from app.db.backup import back_up
    from app.settings import Settings

    file = file or Path(time.strftime("medley-%Y%m%d-%H%M%S.db", time.gmtime()))
    back_up(Settings(), file, overwrite)
    typer.echo(f"Backed up to {file}.")


@commands.command()
def restore(file: Annotated[Path, typer.Argument(help="A file from `medley backup`.")]) -> None:
    """Replace the SQLite database with FILE. Medley must be stopped."""
    from app.db import backup
    from app.settings import Settings

    replaced, erasures = backup.restore(Settings(), file)
    typer.echo(f"Restored {file}. A model is trained when Medley next starts.")
    if erasures is None:
        typer.echo("There is no record here of users who were erased after this backup. Erase them again.")
    elif erasures:
        typer.echo(f"Erasures made after the backup, and now repeated: {erasures:,}.")
    if replaced:
        typer.echo(f"The previous database is now {replaced}. Delete it once you are sure.")
