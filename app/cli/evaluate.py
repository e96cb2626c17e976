"""Commands for evaluate."""

import typer

commands = typer.Typer()
