"""`medley demo`."""

from pathlib import Path
from typing import Annotated

import typer

commands = typer.Typer()

FOLDER = Path("medley-demo")


@commands.command()
def demo(port: Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")] = 8000) -> None:
    """Serve a small generated shop, kept in ./medley-demo."""
    from app.cli.progress import progress_bar
    from app.cli.server import run_server
    from app.db.control.state import read_state
    from app.jobs.train_now import train_now
    from app.sample import store_sample
    from app.service import Service
    from app.settings import Settings

    settings = Settings.isolated(FOLDER.resolve())
    with Service.open(settings) as service:
        store_sample(service.database)
        with service.database.read() as connection:
            trained = read_state(connection).active_version is not None
        if not trained:
            typer.echo("Training on generated sample data. The first run also compiles Medley's kernels.")
            with progress_bar() as show:
                train_now(service, watch=lambda job: show(job.progress, job.stage or ""))
    url = f"http://127.0.0.1:{port}"
    typer.echo(
        f"Serving generated sample data from ./{FOLDER}. Ctrl-C stops.\n\n"
        f"  Try        curl '{url}/recommend/1?n=5'\n"
        f"             curl '{url}/together/3?n=5'\n"
        f"             curl '{url}/similar/items/3?n=5'\n"
        f"  Dashboard  {url}/\n"
        f"  API docs   {url}/docs\n"
    )
    run_server(settings, port=port)
