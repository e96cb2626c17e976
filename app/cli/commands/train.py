"""Commands that train."""

import os
import signal
import sys
import threading
from contextlib import suppress
from typing import Annotated

import typer

commands = typer.Typer()


@commands.command()
def train(
    tune_seconds: Annotated[
        float, typer.Option(help="Seconds to search for better parameters. The default members seldom gain.")
    ] = 0,
    force: Annotated[
        bool, typer.Option("--force", help="Go live even if the new version fails its checks.")
    ] = False,
) -> None:
    """Train and activate a version, with or without a running server."""
    from app.cli.progress import progress_bar
    from app.db.control.jobs import Job
    from app.jobs.train_now import train_now
    from app.reports.live import live_report
    from app.reports.text import print_report
    from app.service import Service
    from app.versions.schedule import TrainRequest

    TrainRequest(tune_seconds=tune_seconds)
    stages: set[str] = set()

    def watch(job: Job) -> None:
        stage = job.stage or "waiting"
        show(job.progress, stage)
        if job.stage and stage not in stages and not sys.stderr.isatty():  # a log gets lines, not a bar
            typer.echo(f"{job.progress:4.0%} {stage}")
        stages.add(stage)

    with Service.open() as service:
        with progress_bar() as show:
            job = train_now(service, tune_seconds, watch, force)
        print_report(live_report(service.database), brief=True)
    result = job.result or {}
    for warning in filter(None, (job.parameters.get("warning"), result.get("warning"))):
        typer.echo(f"Warning: {warning}", err=True)
    typer.echo(
        f"\nVersion {result['version']} is live, trained on {result['rows']:,} rows in "
        f"{result['seconds']:.1f} s. `medley evaluate` prints the whole report."
    )


@commands.command()
def trainer(
    check: Annotated[
        bool,
        typer.Option("--check", help="Start nothing, and fail unless a trainer on this host is at work."),
    ] = False,
) -> None:
    """Run only the trainer, which takes queued jobs and retrains as the data changes."""
    if check:
        from app.jobs.heartbeat import is_trainer_alive
        from app.settings import Settings

        if not is_trainer_alive(Settings().data_dir):
            sys.exit("No trainer on this host is at work. Its log has the cause, if one is running.")
        return

    from app.cli.children import PARENT_VARIABLE, follow_parent
    from app.jobs.trainer import run_trainer
    from app.logs import configure_logs
    from app.service import Service

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if parent := os.environ.get(PARENT_VARIABLE):
        follow_parent(int(parent))
    with suppress(KeyboardInterrupt):
        configure_logs()
        with Service.open() as service, run_trainer(service):
            threading.Event().wait()
