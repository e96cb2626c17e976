"""The training job: a snapshot, two fits, and a new version."""

import time
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from app.db.control.imports import merge_pending
from app.db.control.jobs import Job, Progress, read_job
from app.db.control.versions import VersionRow
from app.db.reads.snapshot import Snapshot, read_snapshot
from app.errors import Conflict, Unavailable
from app.items.table import ItemTable
from app.service import Service
from app.training.cluster import open_mapper
from app.training.gate.comparison import lost_signal
from app.training.gate.gains import Gains, measure_gains
from app.training.gate.reference import read_reference
from app.training.gate.served import Measured, require_finite
from app.versions.activation import Objections, is_chosen, publish
from app.versions.retention import drop_versions
from app.versions.status import TrainingStatus, fingerprint
from app.versions.store import Version, new_name, open_store
from models.base import Run
from models.content import Content
from models.data.dataset import Dataset
from models.evaluation.report import build_report, with_lists
from models.evaluation.schema import HYBRID, ListFigures, ListName, Report
from models.evaluation.shop_lists import measure_shop_lists, measure_spreads
from models.hybrid import Blends
from models.related.fitted import Related
from models.training.fits import Mapper, first_fit, second_fit, weigh_on_both_halves
from models.training.plan import Plan
from models.training.splits import split
from models.training.validation import Validation


@dataclass(frozen=True)
class _Choices:
    """What outlives the first fit, whose rows and models are then freed."""

    plan: Plan
    learned: Blends
    validation: Validation
    report: Report
    lists: dict[ListName, ListFigures]
    measured: Measured


def run_training(service: Service, job: Job, progress: Progress) -> dict[str, Any]:
    started = time.monotonic()
    snapshot = read_settled(service, progress, up_to=0.1)
    observations, state = snapshot.observations, snapshot.state
    content = Content.fit(observations.metadata, observations.n_items)
    with open_mapper(service.settings) as mapper:
        choices = _choose(snapshot, content, job.parameters["tune_seconds"], progress, mapper)
        gains = measure_gains(choices.validation, choices.learned, choices.plan)
        to_data = _compare(service, job, snapshot, choices.plan, gains, progress, mapper)
        run = _stage(progress, "fitting on all rows", 0.6, 0.9)
        hybrid, profiles = second_fit(observations, choices.plan, choices.learned, run, mapper)
    require_finite(hybrid, profiles)
    to_fit = choices.measured.fault_of(
        hybrid, profiles, partial(_item_id, snapshot.items), observations.guests
    )

    run = _stage(progress, "relating items", 0.9, 0.95)
    data = Dataset(
        profiles,
        hybrid.n_items,
        hybrid.spec,
        interactions=observations.interactions,
        guests=observations.guests,
    )
    related = Related.fit(data, hybrid, content, run)
    spreads = measure_spreads(hybrid, related, content, ~snapshot.items.hidden)
    report = with_lists(choices.report, choices.lists, spreads, partial(_item_id, snapshot.items))

    progress(0.95, "saving")
    version = Version(
        name=new_name(),
        database_id=state.database_id,
        revision=state.revision,
        hybrid=hybrid,
        validation=choices.validation,
        content=content,
        related=related,
        profiles=profiles,
        user_keys=snapshot.user_keys,
        user_revisions=snapshot.user_revisions,
        items=snapshot.items,
        events=state.configuration.event_rules,
    )
    size = open_store(service.settings, state.database_id).save(version)
    row = VersionRow(
        name=version.name,
        job_id=job.id,
        trigger=job.parameters["trigger"],
        status="ready",
        reason=None,
        fingerprint=fingerprint(state.configuration),
        revision=state.revision,
        changed_rows=state.changed_rows,
        last_user_key=int(snapshot.user_keys[-1]),
        summary={
            "rows": observations.interactions.size + observations.guests.size,
            "users": int(np.count_nonzero(snapshot.user_keys)),
            "items": observations.n_items,
            "members": list(hybrid.members),
            "rmse": report.rating[HYBRID].rmse if HYBRID in report.rating else None,
            "ndcg": report.ranking[HYBRID].ndcg if HYBRID in report.ranking else None,
            "seconds": round(time.monotonic() - started, 2),
            "bytes": size,
        },
        gains=gains,
        created_at=time.time(),
    )
    spec = hybrid.spec
    read_as: dict[str, Any] = {"feedback": spec.feedback, "implicit_values": spec.implicit_values}
    if spec.feedback == "ratings":
        scale = (spec.low, spec.high) if spec.low < spec.high else None
        read_as |= {"rating_scale": scale, "liked_from": spec.liked_from}
    plan = choices.plan.model_copy(update=read_as).model_dump(mode="json")
    result = publish(
        service.database, job, row, plan, report.model_dump(mode="json"), Objections(to_data, to_fit)
    )
    with suppress(Unavailable):  # the trainer's upkeep reports it, and tries again
        drop_versions(service, time.time())
    return result


def read_settled(service: Service, progress: Progress, up_to: float) -> Snapshot:
    """A snapshot with some feedback, taken once no import is half merged. Progress runs from 0 to `up_to`."""
    while merge_pending(service.database):
        progress(0.0, "waiting for an import")
        service.finish_imports()
        time.sleep(0.2)
    snapshot = read_snapshot(service.database, _stage(progress, "reading", 0.0, up_to).progress)
    if not snapshot.observations.interactions.size + snapshot.observations.guests.size:
        raise Conflict(
            "There are no ratings or events to learn from. Add some with `medley import ratings FILE`."
        )
    return snapshot


def _choose(
    snapshot: Snapshot, content: Content, tune_seconds: float, progress: Progress, mapper: Mapper
) -> _Choices:
    plan = snapshot.state.configuration.plan
    fitted = 0.25 if tune_seconds else 0.5
    run = _stage(progress, "fitting without the hold-outs", 0.1, fitted)
    fit = first_fit(split(snapshot.observations, plan, run.threads), plan.models, run, mapper)
    if tune_seconds:
        from models.training.tuning import tune

        fit = tune(fit, plan.models, tune_seconds, _stage(progress, "tuning", fitted, 0.5), mapper)
    require_finite(fit.hybrid, fit.split.train.profiles)
    run = _stage(progress, "measuring", 0.5, 0.6)
    report = build_report(fit, run.part(0, 0.8)).with_item_keys(snapshot.items.keys)
    lists = measure_shop_lists(fit, content, run.part(0.8, 1))
    fit = weigh_on_both_halves(fit, run)
    report = report.with_ranking_weights(fit.hybrid.learned.ranking)
    measured = Measured.of(fit, has_default_members=plan.models is None)
    return _Choices(
        fit.resolved(plan, snapshot.state.pins.get("ranking", ())),
        fit.hybrid.learned,
        fit.validation,
        report,
        lists,
        measured,
    )


def _compare(
    service: Service,
    job: Job,
    snapshot: Snapshot,
    plan: Plan,
    gains: Gains,
    progress: Progress,
    mapper: Mapper,
) -> str | None:
    """What speaks against the data, unless a person has chosen to train on it."""
    with service.database.snapshot() as connection:
        job, status = read_job(connection, job.id), TrainingStatus.read(connection)
    live = read_reference(service, snapshot)
    if live is None or is_chosen(job, status, fingerprint(snapshot.state.configuration)):
        return None
    run = _stage(progress, "comparing", 0.6, 0.6)
    return lost_signal(gains, live, snapshot.observations, plan, run, mapper)


def _item_id(items: ItemTable, row: int) -> str:
    record = items.record(int(items.keys[row]))
    return record.id if record else str(row)


def _stage(progress: Progress, name: str, start: float, stop: float) -> Run:
    progress(start, name)
    return Run(progress=lambda share: progress(share, name)).part(start, stop)
