"""Studies that are written in a file and may name their own data. Only the command runs these."""

import json
import tempfile
from pathlib import Path
from typing import Annotated, Any, Self, get_args

from pydantic import BeforeValidator, model_validator

from app.configuration import Configuration
from app.db.control.jobs import Progress
from app.db.keys import ensure_keys
from app.db.reads.snapshot import Snapshot, read_snapshot
from app.errors import Invalid
from app.events import EventRule
from app.ingest.importing import import_files, open_reader
from app.ingest.options import ImportOptions, Kind, naming_parameters
from app.service import Service
from app.settings import Settings
from app.training.studies import study_folds, study_stored
from app.training.study_rows import observations_of, read_study_rows
from models.evaluation.folds import Folds
from models.evaluation.schema import MapItem, Report
from models.evaluation.study import Study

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


@naming_parameters()
def study_files(settings: Settings, study: FileStudy, folder: Path, progress: Progress) -> Report:
    """Run a study that has a `train` file."""
    progress(0.0, "reading")
    configuration = Configuration(**({} if study.events is None else {"events": study.events}))
    rules = configuration.event_rules
    rows = read_study_rows([(folder / file.path, file) for file in (study.train, study.test) if file], rules)
    kept = rows[~rows["repeats_training"]]
    if study.test and not kept["tested"].any():
        raise Invalid("test: every row of the file is in the train file too.", "test")
    observations, user_ids, item_ids = observations_of(kept, rules)
    catalogue = _read_catalogue(study, folder, user_ids, item_ids)
    if catalogue:
        observations = catalogue.observations._replace(
            interactions=observations.interactions, guests=observations.guests
        )

    given = kept["tested"][kept["user"].notna()].to_numpy() if study.test else None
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
