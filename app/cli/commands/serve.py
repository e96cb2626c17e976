"""Commands that run and describe the HTTP service."""

import json
from typing import Annotated

import typer

commands = typer.Typer()


@commands.command()
def serve(
    host: Annotated[
        str, typer.Option(help="The address to listen on. Any but loopback needs a key.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
    workers: Annotated[
        int, typer.Option(min=1, help="Serving processes; they share the models' memory.")
    ] = 1,
    trainer: Annotated[bool, typer.Option(help="Keep the trainer running as a child process.")] = True,
) -> None:
    """Serve the API and the dashboard, and train whenever the data calls for it."""
    from app.cli.server import run_server
    from app.settings import Settings

    run_server(Settings(), host=host, port=port, workers=workers, trainer=trainer)


@commands.command()
def openapi() -> None:
    """Print the OpenAPI document."""
    from app.api.application import create_app

    typer.echo(json.dumps(create_app().openapi(), indent=2))


@commands.command("compile")
def compile_kernels() -> None:
    """Compile the numerical code now, so that the first training does not wait for it."""
    from app.cli.precompile import precompile

    precompile()
    typer.echo("The kernels are compiled.")
