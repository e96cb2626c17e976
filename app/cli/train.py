"""Commands that train."""

from typing import Annotated

import typer

commands = typer.Typer()


@commands.command()
def train(
    tune_seconds: Annotated[
        float, typer.Option(help="First spend about this long searching for better parameters.")
    ] = 0,
) -> None:
    """Train and activate a version, with or without a running server."""
    from app.cli.progress import progress_bar
    from app.service import Service
    from app.training.command import train_now
    from app.training.schedule import TrainRequest

    request = TrainRequest(tune_seconds=tune_seconds)
    with Service.open() as service:
        with progress_bar() as show:
            job = train_now(
                service,
                request.tune_seconds or 0,
                lambda job: show(job.progress, job.stage or "waiting for another job"),
            )
        result = job.result or {}
    typer.echo(f"Version {result['version']} is live: {result['rows']:,} rows in {result['seconds']:.1f} s.")


@commands.command()
def trainer() -> None:
    """Run the trainer alone: it runs jobs, and retrains when there is a reason."""
    import os
    import signal
    import threading
    from contextlib import suppress

    from app.cli.children import PARENT_VARIABLE, follow_parent
    from app.logs import configure_logs
    from app.service import Service
    from app.training.trainer import run_trainer

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if parent := os.environ.get(PARENT_VARIABLE):
        follow_parent(int(parent))
    with suppress(KeyboardInterrupt):
        configure_logs()
        with Service.open() as service, run_trainer(service):
            threading.Event().wait()
