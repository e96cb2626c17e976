"""The command that shows a report or runs a study."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from models.evaluation.schema import Report

commands = typer.Typer()


@commands.command()
def evaluate(
    file: Annotated[
        Path | None,
        typer.Argument(
            help="A study: the JSON body of POST /evaluate, which may also name `train` and `test` files."
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of tables.")] = False,
    output: Annotated[
        list[Path] | None,
        typer.Option(help="Also write the report to a .html, .md or .json file. May repeat."),
    ] = None,
) -> None:
    """Show the live version's report, or run the study in FILE."""
    from app.errors import Invalid
    from app.reports.page import as_html
    from app.reports.text import as_markdown, print_report

    writers = {".html": as_html, ".md": as_markdown, ".json": _as_json}
    # Checked first, since a study can take long.
    for path in output or []:
        if path.suffix.lower() not in writers:
            raise Invalid(f"--output {path}: the name must end in .html, .md or .json.")
        if not path.parent.is_dir():
            raise Invalid(f"--output {path}: there is no folder {path.parent}.")
    report = _study(file) if file else _live()
    for path in output or []:
        path.write_text(writers[path.suffix.lower()](report), encoding="utf-8")
    if as_json:
        typer.echo(_as_json(report).encode(), nl=False)
    else:
        print_report(report)


def _as_json(report: "Report") -> str:
    return report.model_dump_json(indent=2) + "\n"


def _live() -> "Report":
    from app.reports.live import live_report
    from app.service import Service

    with Service.open() as service:
        return live_report(service.database)


def _study(file: Path) -> "Report":
    from app.cli.progress import progress_bar
    from app.settings import Settings
    from app.training.study_files import run_study_file

    with progress_bar() as show:
        return run_study_file(Settings(), file, show)
