"""The commands, put together, and how a failure is shown."""

import os
import sys

import typer

from app.cli import data, demo, evaluate, files, recommend, serve, train

cli = typer.Typer(
    name="medley",
    help="A self-hosted recommendation service.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (demo, serve, files, train, recommend, evaluate, data):
    cli.add_typer(module.commands)


def main() -> None:
    try:
        cli(prog_name="medley")
    except Exception as error:
        sys.exit(f"Error: {_describe(error)}")


def _describe(error: Exception) -> str:
    from pydantic import ValidationError

    from app.errors import MedleyError, field_path

    match error:
        case MedleyError():
            return str(error)
        case ValidationError():
            first = error.errors()[0]
            message = first["msg"].removeprefix("Value error, ")
            return f"{field_path(first['loc'])}: {message}" if first["loc"] else message
        case OSError(strerror=str(cause)):
            return f"{error.filename}: {cause}" if error.filename else cause
        case _:
            if os.environ.get("MEDLEY_TRACEBACK"):
                raise error
            summary = str(error).partition("\n")[0]
            return f"{type(error).__name__}: {summary} (MEDLEY_TRACEBACK=1 shows where)"
