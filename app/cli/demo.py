"""Commands for demo."""

import typer

commands = typer.Typer()
