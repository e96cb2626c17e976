"""Commands for train."""

import typer

commands = typer.Typer()
