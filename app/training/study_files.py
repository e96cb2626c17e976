"""Studies that are written in a file and may name their own data. Only the command runs these."""

import json
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self, get_args

from pydantic import BeforeValidator, model_validator

from app.configuration import Configuration
from app.db.control.jobs import Progress
from app.db.keys import ensure_keys
from app.db.reads.snapshot import Snapshot, read_snapshot
from app.errors import Invalid
from app.events import EventRule
from app.ingest.importing import import_files, open_reader
from app.ingest.options import ImportOptions, Kind
from app.ingest.reading import read_feedback
from app.service import Service
from app.settings import Settings
from app.training.studies import study_folds, study_stored
from models.data.dataset import Observations
from models.evaluation.folds import Folds
from models.evaluation.schema import MapItem, Report
from models.evaluation.study import Study

if TYPE_CHECKING:
    import pandas as pd

_CATALOGUE_KINDS: list[Kind] = [kind for kind in get_args(Kind) if kind != "ratings"]


class DataFile(ImportOptions):
    """A path, which is relative to the study's folder, and the options of an import."""

    path: Path


Source = Annotated[
    DataFile | None, BeforeValidator(lambda given: {"path": given} if isinstance(given, str) else given)
]


class FileStudy(Study):
    """With `train`, nothing is taken from the database or its configuration."""

    train: Source = None
    test: Source = None
    items: Source = None
    users: Source = None
    trust: Source = None
    links: Source = None
    events: dict[str, EventRule] | None = None

    @model_validator(mode="after")
    def _check_files(self) -> Self:
        for name in ("test", "events", *_CATALOGUE_KINDS):
            if getattr(self, name) and not self.train:
                raise ValueError(f"{name}: it goes with a `train` file, and the study names none")
        if self.test and (self.n_folds > 1 or self.test_share):
            raise ValueError("test: the file gives the test rows, so leave out folds and test_share")
        return self


def run_study_file(settings: Settings, path: Path, progress: Progress) -> Report:
    try:
        body = json.loads(path.read_bytes())
    except ValueError as error:
        raise Invalid(
            f'{path} is not valid JSON ({error}). A study looks like {{"train": "ratings.csv"}}.'
        ) from None
    study = FileStudy.model_validate(body)
    if study.train is None:
        with Service.open(settings) as service:
            return study_stored(service, study, progress)
    return study_files(settings, study, path.parent, progress)


def study_files(settings: Settings, study: FileStudy, folder: Path, progress: Progress) -> Report:
    """Run a study that has a `train` file."""
    progress(0.0, "reading")
    rows = _read_rows([source for source in (study.train, study.test) if source], folder)
    kept = rows[~rows["repeats_training"]]
    if study.test and not kept["tested"].any():
        raise Invalid("test: every row of the file is in the train file too.", "test")
    (users, user_ids), (items, item_ids) = (kept[side].factorize() for side in ("user", "item"))
    configuration = Configuration(**({} if study.events is None else {"events": study.events}))
    events = kept["event"].cat
    interactions = configuration.event_rules.interactions(
        users, items, kept["rating"], kept["timestamp"], 1.0, -1, events.categories, events.codes.to_numpy()
    )
    observations = Observations(interactions, len(user_ids), len(item_ids))
    catalogue = _read_catalogue(study, folder, list(user_ids), list(item_ids))
    if catalogue:
        observations = catalogue.observations._replace(interactions=interactions)

    given = kept["tested"].to_numpy() if study.test else None
    report = study_folds(
        settings, Folds(observations, study.plan(configuration.plan), study, given), progress
    )

    def named(row: Any) -> MapItem:
        record = catalogue and catalogue.items.record(catalogue.items.keys[row])
        return MapItem(item=item_ids[row], title=record.title if record else None)

    report = report.with_items([named(item.key) for item in report.item_map.items] if report.item_map else [])
    if repeats := len(rows) - len(kept):
        note = f"Test rows that the train file has too were left out: {repeats:,}."
        return report.model_copy(update={"notes": [note, *report.notes]})
    return report


def _read_rows(sources: list[DataFile], folder: Path) -> "pd.DataFrame":
    """The train file's rows, then the test file's, each as an import would have kept them."""
    import pandas as pd
    from pandas.api.types import union_categoricals

    files = [read_feedback(folder / source.path, source) for source in sources]
    rows = pd.concat([file[["rating", "timestamp"]] for file in files], ignore_index=True)
    for name in ("user", "item", "event"):
        rows[name] = union_categoricals([file[name] for file in files])
    rows["tested"] = rows.index >= len(files[0])
    # A pair has one rating, the latest, and any number of distinct events.
    rows["event_time"] = rows["timestamp"].where(rows["rating"].isna())
    identity = ["user", "item", "event", "event_time"]
    by_time = rows.sort_values("timestamp", kind="stable", na_position="first")
    rows = by_time.drop_duplicates([*identity, "tested"], keep="last").sort_index()
    return rows.assign(repeats_training=rows.duplicated(identity) if len(files) > 1 else False)


def _read_catalogue(study: FileStudy, folder: Path, users: list[str], items: list[str]) -> Snapshot | None:
    """Import the files into a scratch database, in which these users and items come first."""
    sources: dict[Kind, DataFile] = {
        kind: getattr(study, kind) for kind in _CATALOGUE_KINDS if getattr(study, kind)
    }
    if not sources:
        return None
    with (
        tempfile.TemporaryDirectory() as scratch,
        Service.open(Settings(data_dir=Path(scratch), database_url=None)) as service,
    ):
        database = service.database
        with database.write() as connection:
            ensure_keys(connection, "user", users)
            ensure_keys(connection, "item", items)
        for kind, source in sources.items():
            import_files(database, open_reader(database, kind, source), [folder / source.path])
        return read_snapshot(database)
