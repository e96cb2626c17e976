"""Commands that import and export files."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer.core import TyperCommand, TyperOption

commands = typer.Typer()

KindArgument = Annotated[
    Literal["ratings", "items", "users", "trust", "links", "all"],
    typer.Argument(
        help="`all` is a whole installation, with its configuration, pins and record of erasures."
    ),
]
_FORMATS_BY_SUFFIX = {".jsonl": "jsonl", ".ndjson": "jsonl", ".parquet": "parquet"}


class _ImportCommand(TyperCommand):
    """Has a flag for each of `ImportOptions`. They are made only when needed, as pydantic is slow to load."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        from app.ingest.options import ImportOptions, flag

        ctx.obj = {}
        self.params[-1:-1] = [
            TyperOption(
                param_decls=[
                    flag(name) + (f"/{flag('no_' + name)}" if field.annotation == bool | None else "")
                ],
                is_flag=not field.title,
                metavar=field.title and field.title.upper(),
                help=field.description,
                expose_value=False,
                callback=lambda _, option, given: given is None or ctx.obj.update({option.name: given}),
            )
            for name, field in ImportOptions.model_fields.items()
        ]
        return super().parse_args(ctx, args)


@commands.command("import", cls=_ImportCommand)
def import_(
    context: typer.Context,
    kind: KindArgument,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="- is standard input.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print the summary as JSON.")] = False,
) -> None:
    """Store the rows of CSV, Excel, Parquet or JSON files: all of them, or none.

    Whatever is not given is read from the file.
    """
    if kind == "all":
        from app.cli.installation import import_all

        typer.echo(import_all(files, bool(context.obj), as_json))
        return

    from pydantic import ValidationError

    from app.cli.import_summary import describe_file, describe_summary
    from app.cli.progress import progress_bar
    from app.errors import Invalid, MedleyError
    from app.ingest.importing import import_files, open_reader
    from app.ingest.options import ImportOptions, flag
    from app.jobs.imports import kept_rejects
    from app.service import Service

    try:
        options = ImportOptions(**context.obj)
    except ValidationError as error:
        first = error.errors()[0]
        raise Invalid(f"{flag(str(first['loc'][0]))}: {first['msg'].removeprefix('Value error, ')}") from None
    with Service.open() as service, kept_rejects(service) as rejects:
        reader = open_reader(service.database, kind, options, rejects)
        try:
            with progress_bar() as show:
                summary = import_files(service.database, reader, files, show)
        except MedleyError:
            if options.dry_run and not as_json:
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

    from app.cli.installation import export_all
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
        closing(
            export_all(service, output, bool(file_format or user))
            if kind == "all"
            else exporting.export(service.database, kind, chosen, user)
        ) as pieces,
        open_output(output) as plain,
        gzip.GzipFile("", "wb", 3, plain) if name.suffix == ".gz" else nullcontext(plain) as file,
    ):
        for piece in pieces:
            file.write(piece)
