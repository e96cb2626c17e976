"""Commands for data."""

import typer

commands = typer.Typer()
