"""The commands, put together, and how a failure is shown."""

import atexit
import gc
import os
import sys

import typer

from app.cli.commands import database, demo, evaluate, recommend, serve, train, transfer

cli = typer.Typer(
    name="medley",
    help="A self-hosted recommendation service.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (demo, serve, transfer, train, recommend, evaluate, database):
    cli.add_typer(module.commands)


def main() -> None:
    # On exit, the collector would spend a third of a second on objects that are about to vanish anyway.
    atexit.register(gc.freeze)
    try:
        cli(prog_name="medley")
    except Exception as error:
        sys.exit(f"Error: {_describe(error)}")


def _describe(error: Exception) -> str:
    from pydantic import ValidationError

    from app.errors import MedleyError, field_path
    from app.settings import ENV_PREFIX, Settings

    match error:
        case MedleyError():
            return str(error)
        case ValidationError():
            first = error.errors()[0]
            message = first["msg"].removeprefix("Value error, ")
            field = field_path(first["loc"])
            if field and error.title == Settings.__name__:
                field = ENV_PREFIX + field.upper()
            return f"{field}: {message}" if field else message
        case OSError(strerror=str(cause)):
            return f"{error.filename}: {cause}" if error.filename else cause
        case _:
            if os.environ.get("MEDLEY_TRACEBACK"):
                raise error
            summary = str(error).partition("\n")[0]
            return f"{type(error).__name__}: {summary} (MEDLEY_TRACEBACK=1 shows where)"
