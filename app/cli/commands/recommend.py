"""`medley recommend` and `medley predict`: lists and predictions without a server."""

import re
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

commands = typer.Typer()

Output = Annotated[
    Path | None, Option("--output", "-o", help="The CSV file to write; by default the terminal.")
]
Model = Annotated[str | None, Option(help="Use only this member of the hybrid.")]

_UNITS = {"h": "hours", "d": "days", "w": "weeks"}


def _json(example: str) -> Any:
    return Option(metavar="JSON", help=f"Such as {example}.")


def _moment(text: str) -> datetime:
    try:
        if ago := re.fullmatch(r"(\d+)([hdw])", text):
            return datetime.now(UTC) - timedelta(**{_UNITS[ago[2]]: int(ago[1])})
        return datetime.fromisoformat(text)
    except (ValueError, OverflowError):
        raise typer.BadParameter("give a date such as 2025-01-31, or an age such as 12h, 30d or 4w") from None


@commands.command()
def recommend(
    context: typer.Context,
    users: Annotated[list[str] | None, Argument(metavar="USER...", show_default=False)] = None,
    everyone: Annotated[bool, Option("--all", help="Every user.")] = False,
    active_since: Annotated[
        datetime | None,
        Option(
            parser=_moment, metavar="WHEN", help="Only users with feedback since 2025-01-31 (UTC), or 30d."
        ),
    ] = None,
    personal_only: Annotated[bool, Option("--personal-only", help="Leave out fallback lists.")] = False,
    n: Annotated[int, Option("--n", "-n", help="Items per user.")] = 10,
    offset: Annotated[int, Option(help="How many items to skip.")] = 0,
    category: Annotated[list[str] | None, Option(help="Only this category. May repeat.")] = None,
    exclude: Annotated[list[str] | None, Option(help="An item to leave out. May repeat.")] = None,
    filter: Annotated[str | None, _json('{"price": {"lte": 50}}')] = None,
    include_seen: Annotated[bool, Option("--include-seen", help="Keep items that the user has.")] = False,
    only_seen: Annotated[
        bool, Option("--only-seen", help="Buy again: only items that the user has.")
    ] = False,
    diversity: Annotated[float, Option(help="From 0 to 1: how strongly to favour variety.")] = 0.0,
    boost: Annotated[str | None, _json('[{"filter": {"margin": {"gte": 8}}, "by": 0.5}]')] = None,
    pin: Annotated[list[str] | None, Option(help="An item to put first. May repeat.")] = None,
    limit_per: Annotated[str | None, _json('{"family": 1}')] = None,
    explore: Annotated[float, Option(help="The share of places for items with almost no feedback.")] = 0.0,
    weights: Annotated[str | None, _json('{"ease": 3, "popular": 1}')] = None,
    scenario: Annotated[str | None, Option(help="Use the options stored under this name.")] = None,
    explain: Annotated[bool, Option("--explain", help="Add columns that explain each score.")] = False,
    model: Model = None,
    rank_by: Annotated[str, Option(help="The blend to order by: ranking or rating.")] = "ranking",
    fields: Annotated[
        list[str] | None,
        Option(help="A column to add: title, categories, predicted_rating or an attribute. May repeat."),
    ] = None,
    output: Output = None,
) -> None:
    """Write users' lists as CSV: user, rank, item, score, source."""
    from app.db.reads.serving import list_users
    from app.errors import Invalid
    from app.ingest.csv_writer import write_csv
    from app.records import check_id, to_micros
    from app.service import Service
    from app.serving import bulk
    from app.serving.options import ListQuery

    if bool(users) == everyone:
        raise Invalid("Name some users, or give --all.")
    # A flag that was left out must not overrule the scenario.
    given = [
        name
        for name in context.params
        if getattr(context.get_parameter_source(name), "name", "") != "DEFAULT"
    ]
    options = ListQuery.model_validate(
        {name: context.params[name] for name in given if name in ListQuery.model_fields}
    )
    with Service.open() as service:
        live = bulk.open_live(service)
        ids = [check_id(user) for user in users or ()]
        if everyone or active_since:
            with service.database.read() as connection:
                chosen = list_users(connection, to_micros(active_since) if active_since else None)
            ids = chosen if everyone else sorted(set(chosen).intersection(ids), key=ids.index)
        write_csv(*bulk.list_table(service, live, options, ids, personal_only), output)


@commands.command()
def predict(
    pairs: Annotated[
        Path | None, Argument(metavar="PAIRS_FILE", help="A user and an item on each row; - reads the input.")
    ] = None,
    everything: Annotated[bool, Option("--all", help="Every user with every item.")] = False,
    model: Model = None,
    output: Output = None,
) -> None:
    """Write predicted ratings, with their 90% intervals, as CSV: user, item, rating, low, high, source."""
    from app.db.reads.serving import list_users
    from app.errors import Invalid
    from app.ingest.csv_writer import write_csv
    from app.service import Service
    from app.serving import bulk
    from app.serving.options import PredictOptions
    from app.serving.predictions import Predictor

    if (pairs is not None) == everything:
        raise Invalid("Name a file of pairs, or give --all.")
    with Service.open() as service:
        predictor = Predictor(bulk.open_live(service), PredictOptions(model=model))
        if pairs is None:
            with service.database.read() as connection:
                rows = bulk.table_rows(service, predictor, list_users(connection))
        else:
            from app.ingest.reading import read_feedback

            try:
                table = read_feedback(pairs)
            except Invalid as error:  # its advice would name flags that only `import` has
                problem = re.sub(r"\. [^.]* --[a-z-]+.*", ".", str(error))
                raise Invalid(f"{problem} Give a UTF-8 CSV file with the columns user and item.") from error
            users, items = table["user"].cat, table["item"].cat
            rows = bulk.pair_rows(
                service,
                predictor,
                list(users.categories),
                users.codes.to_numpy(),
                list(items.categories),
                items.codes.to_numpy(),
            )
        write_csv(bulk.PREDICTION_HEADER, rows, output)
