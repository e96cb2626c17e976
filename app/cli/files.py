"""Commands for files."""

import typer

commands = typer.Typer()
