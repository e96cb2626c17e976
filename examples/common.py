"""What the three studies share: their command line, running them through Medley, and showing the result."""

import argparse
import os
import sys
from contextlib import contextmanager
from pathlib import Path

import matplotlib.pyplot as plt
from pydantic import ValidationError
from rich.console import Console
from rich.table import Table

from app.cli.progress import progress_bar
from app.errors import MedleyError
from app.reports.page import as_html
from app.settings import Settings
from app.training.study_files import FileStudy, study_files
from models.base import FitError

DATASETS = Path(os.environ.get("MEDLEY_DATASETS", Path(__file__).resolve().parents[2] / "shared" / "data"))
_COLUMNS = ("user_column", "item_column", "rating_column", "time_column")


def command_line(description, public, name, files=()):
    """Parse the arguments. `public` has each named set's files; `files` are the kinds a user may add."""
    parser = argparse.ArgumentParser(description=description)
    names = ", ".join(public)
    parser.add_argument(
        "data", nargs="?", default=next(iter(public)), help=f"your own file, or one of: {names}"
    )
    for kind in files:
        parser.add_argument(f"--{kind}", help=f"a file as `medley import {kind}` takes it")
    for option in (*_COLUMNS, "date_format"):
        parser.add_argument(f"--{option.replace('_', '-')}", help="as for `medley import`")
    parser.add_argument(
        "--output",
        type=Path,
        default=Path(__file__).parent / "output" / name,
        help="the folder for the results",
    )
    arguments = parser.parse_args()

    given = {option: value for option, value in vars(arguments).items() if value is not None}
    if arguments.data in public:
        sources = {
            kind: source | {"path": DATASETS / source["path"]}
            for kind, source in public[arguments.data].items()
        }
        if not sources["train"]["path"].exists():
            parser.error(
                f"{sources['train']['path']} is missing. Set MEDLEY_DATASETS; docs/benchmarks.md says how."
            )
    else:
        sources = {"train": {"path": Path(arguments.data)}}
    sources["train"] |= {option: given[option] for option in (*_COLUMNS, "date_format") if option in given}
    return arguments, sources | {kind: {"path": given[kind]} for kind in files if kind in given}


@contextmanager
def plain_errors():
    """End with one line, as `medley` does."""
    try:
        yield
    except (MedleyError, FitError, ValidationError, OSError) as error:
        sys.exit(str(error))


def run(body, folder):
    """Run a study as `medley evaluate` does, and keep its whole report in the folder."""
    with progress_bar() as show:
        report = study_files(Settings(), FileStudy(**body), Path(), show)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "report.html").write_text(as_html(report), encoding="utf-8")
    (folder / "report.json").write_text(report.model_dump_json(indent=2), encoding="utf-8")
    return report


def print_table(title, header, rows):
    table = Table(*header, title=title, title_justify="left")
    for row in rows:
        table.add_row(*(f"{cell:.4f}" if isinstance(cell, float) else str(cell) for cell in row))
    Console(markup=False).print(table)


def panels(rows, columns, size):
    # Users' ids are text: `$5 to $10` is not a formula.
    plt.rcParams.update({"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False})
    figure, axes = plt.subplots(rows, columns, figsize=size, layout="constrained", squeeze=False)
    return figure, axes.ravel()


def save(figure, title, folder):
    figure.suptitle(title)
    figure.savefig(folder / "study.png", dpi=120)
    print(f"The picture is {folder / 'study.png'}, and the whole report is {folder / 'report.html'}.")
