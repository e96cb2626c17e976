"""Studies of the stored feedback. They change nothing."""

from typing import Any

from app.db.control.jobs import Progress
from app.reports.live import with_item_names
from app.service import Service
from app.settings import Settings
from app.training.cluster import open_mapper
from app.training.run import read_settled
from models.base import Run
from models.evaluation.comparison import compare
from models.evaluation.folds import Folds
from models.evaluation.schema import Report
from models.evaluation.study import Study

# The share of a study's progress that reading its rows takes.
READING = 0.1


def run_study(service: Service, parameters: dict[str, Any], progress: Progress) -> dict[str, Any]:
    """The job of `POST /evaluate`."""
    return study_stored(service, Study.model_validate(parameters), progress).model_dump(mode="json")


def study_stored(service: Service, study: Study, progress: Progress) -> Report:
    snapshot = read_settled(service, progress, up_to=READING)
    folds = Folds(snapshot.observations, study.plan(snapshot.state.configuration.plan), study)
    report = study_folds(service.settings, folds, progress).with_item_keys(snapshot.items.keys)
    with service.database.read() as connection:
        return with_item_names(connection, report)


def study_folds(settings: Settings, folds: Folds, progress: Progress) -> Report:
    run = Run(progress=lambda share: progress(share, "fitting and measuring")).part(READING, 1)
    with open_mapper(settings) as mapper:
        return compare(folds, run, mapper)
