"""Commands for recommend."""

import typer

commands = typer.Typer()
