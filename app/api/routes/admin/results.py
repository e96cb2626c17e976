"""Routes for what the lists have earned, and for experiments."""

from datetime import date
from typing import Annotated

from fastapi import Path, Query

from app.api.http.routing import create_router
from app.api.routes.dependencies import CountedDep
from app.db.control import experiments as stored
from app.list_options import Slug
from app.records import Reply
from app.results import experiments
from app.results.daily import Results, daily_results
from app.results.experiments import ExperimentRequest, StopRequest
from app.results.verdicts import ExperimentReply, judge

router = create_router("results")

NameInPath = Annotated[Slug, Path(examples=["bestsellers"])]


class ExperimentList(Reply):
    experiments: list[ExperimentReply]


@router.get("/results")
def get_results(
    service: CountedDep,
    scenario: Slug | None = None,
    since: Annotated[date | None, Query(description="The first day, in UTC.")] = None,
    until: Annotated[date | None, Query(description="The last day, which is included.")] = None,
) -> Results:
    """By day and scenario: lists served, and the events and money attributed to them. Lags up to 5 s."""
    with service.database.snapshot() as connection:
        return daily_results(connection, scenario, since, until)


@router.post("/experiments")
def start_experiment(request: ExperimentRequest, service: CountedDep) -> ExperimentReply:
    """Divide a scenario's users between arms, from now on. A scenario runs one experiment at a time."""
    with service.database.write() as connection:
        return judge(connection, experiments.start(connection, request))


@router.get("/experiments")
def list_experiments(service: CountedDep) -> ExperimentList:
    """Every experiment with its figures, the newest first."""
    with service.database.snapshot() as connection:
        return ExperimentList(
            experiments=[judge(connection, each) for each in stored.list_experiments(connection)]
        )


@router.get("/experiments/{name}")
def get_experiment(name: NameInPath, service: CountedDep) -> ExperimentReply:
    """Its figures and verdict so far. Looking often does not make a false winner more likely."""
    with service.database.snapshot() as connection:
        return judge(connection, stored.read_experiment(connection, name))


@router.post("/experiments/{name}/stop")
def stop_experiment(
    name: NameInPath, service: CountedDep, request: StopRequest | None = None
) -> ExperimentReply:
    """Give every user the scenario's own options again, or make one arm's options the scenario's."""
    with service.database.write() as connection:
        experiments.stop(connection, name, request.keep if request else None)
    return get_experiment(name, service)
