"""Commands that import and export files."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

commands = typer.Typer()

KindArgument = Annotated[Literal["ratings", "items", "users", "trust", "links"], typer.Argument()]
_FORMATS_BY_SUFFIX = {".jsonl": "jsonl", ".ndjson": "jsonl", ".parquet": "parquet"}


def _text(help_text: str, metavar: str = "COLUMN") -> Any:
    return typer.Option(help=help_text, metavar=metavar)


@commands.command("import")
def import_(
    context: typer.Context,
    kind: KindArgument,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="- is standard input.")],
    user_column: Annotated[str | None, _text("The users' ids.")] = None,
    item_column: Annotated[str | None, _text("The items' ids.")] = None,
    rating_column: Annotated[str | None, _text("The ratings.")] = None,
    time_column: Annotated[str | None, _text("The times.")] = None,
    event_column: Annotated[str | None, _text("The events' names.")] = None,
    title_column: Annotated[str | None, _text("The items' titles.")] = None,
    description_column: Annotated[str | None, _text("The items' descriptions.")] = None,
    categories_column: Annotated[str | None, _text("The items' categories.")] = None,
    source_column: Annotated[str | None, _text("Where trust or a link starts.")] = None,
    target_column: Annotated[str | None, _text("Where it ends.")] = None,
    weight_column: Annotated[str | None, _text("Its weight.")] = None,
    event: Annotated[
        str | None, _text("The event for rows without a rating, such as purchase.", "NAME")
    ] = None,
    date_format: Annotated[
        str | None, _text("day-first, month-first, unix, excel, or a pattern such as %d/%m/%Y.", "FORMAT")
    ] = None,
    decimal: Annotated[Literal["point", "comma"] | None, typer.Option(help="The decimal mark.")] = None,
    encoding: Annotated[str | None, _text("Such as utf-8, cp1251 or shift_jis.", "NAME")] = None,
    separator: Annotated[str | None, _text("One character, ::, tab or space.", "TEXT")] = None,
    header: Annotated[bool | None, typer.Option(help="Whether the table starts with a row of names.")] = None,
    sheet: Annotated[
        str | None, _text("The sheet of a workbook, or the file of a zip archive.", "NAME")
    ] = None,
    grid: Annotated[bool, typer.Option("--grid", help="A row per user and a column per item.")] = False,
    skip_bad_rows: Annotated[
        bool, typer.Option("--skip-bad-rows", help="Store the good rows, and write the others to a file.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show how the file is read; store nothing.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the summary as JSON.")] = False,
) -> None:
    """Store the rows of CSV, Excel, Parquet or JSON files: all of them, or none.

    A COLUMN is a name, a number from 1, or `none`. Whatever is not given is read from the file.
    """
    from app.cli.import_summary import describe_file, describe_summary
    from app.cli.progress import progress_bar
    from app.errors import MedleyError
    from app.ingest.importing import import_files, open_reader
    from app.ingest.options import ImportOptions
    from app.jobs.imports import kept_rejects
    from app.service import Service

    options = ImportOptions(**{name: context.params[name] for name in ImportOptions.model_fields})
    with Service.open() as service, kept_rejects(service) as rejects:
        reader = open_reader(service.database, kind, options, rejects)
        try:
            with progress_bar() as show:
                summary = import_files(service.database, reader, files, show)
        except MedleyError:
            if dry_run and not as_json:
                typer.echo("\n".join(describe_file(file, in_full=True) for file in reader.summary.files))
            raise
        summary.rejects = rejects.name if rejects.tell() else None
    typer.echo(summary.model_dump_json(indent=2) if as_json else describe_summary(summary))


@commands.command()
def export(
    kind: KindArgument,
    output: Annotated[Path | None, typer.Option(metavar="FILE", help="By default, standard output.")] = None,
    file_format: Annotated[
        Literal["csv", "jsonl", "parquet"] | None,
        typer.Option("--format", help="By default as FILE's name ends, or else CSV."),
    ] = None,
    user: Annotated[str | None, typer.Option(metavar="ID", help="Only this user's rows.")] = None,
) -> None:
    """Write everything of one kind, in a form that imports back unchanged."""
    import gzip
    from contextlib import closing, nullcontext

    from app.errors import Invalid
    from app.ingest import exporting
    from app.ingest.csv_writer import open_output
    from app.service import Service

    name = Path(output.name.lower() if output else "")
    suffix = Path(name.stem).suffix if name.suffix == ".gz" else name.suffix
    if file_format is None and suffix in (".json", ".xlsx", ".xls", ".zip"):
        raise Invalid(f"Medley does not write {suffix} files. End the name with .csv, .jsonl or .parquet.")
    chosen: Any = file_format or _FORMATS_BY_SUFFIX.get(suffix, "csv")
    with (
        Service.open() as service,
        closing(exporting.export(service.database, kind, chosen, user)) as pieces,
        open_output(output) as plain,
        gzip.GzipFile("", "wb", 3, plain) if name.suffix == ".gz" else nullcontext(plain) as file,
    ):
        for piece in pieces:
            file.write(piece)
