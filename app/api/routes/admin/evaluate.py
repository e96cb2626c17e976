"""Routes that report on the live version, and start studies."""

from typing import Literal

from fastapi import Response
from fastapi.responses import HTMLResponse

from app.api.http.routing import create_router
from app.api.routes.admin.jobs import JobReply
from app.api.routes.dependencies import ServiceDep
from app.db.control import jobs
from app.reports.live import live_report
from app.reports.page import as_html, content_security_policy
from app.reports.text import as_markdown
from models.evaluation.schema import Report
from models.evaluation.study import Study

router = create_router("evaluate")

_TEXT = {"schema": {"type": "string"}}


@router.get(
    "/evaluate",
    response_model=Report,
    responses={200: {"content": {"text/markdown": _TEXT, "text/html": _TEXT}}},
)
def get_report(
    service: ServiceDep, format: Literal["json", "markdown", "html"] = "json"
) -> Report | Response:
    """How the live version's hybrid, members and baselines did on test rows that training never saw."""
    report = live_report(service.database)
    if format == "markdown":
        return Response(as_markdown(report), media_type="text/markdown", headers=_named(report, "md"))
    if format == "html":
        policy = {"Content-Security-Policy": content_security_policy()}
        return HTMLResponse(as_html(report), headers=policy | _named(report, "html"))
    return report


def _named(report: Report, ending: str) -> dict[str, str]:
    return {"Content-Disposition": f'inline; filename="medley-report-{report.model_version}.{ending}"'}


@router.post("/evaluate", status_code=202)
def start_study(service: ServiceDep, study: Study | None = None) -> JobReply:
    """Compare models on the stored feedback. The job's `result` is a report; the live version stays."""
    parameters = study.model_dump(mode="json", exclude_unset=True) if study else {}
    with service.database.write() as connection:
        return JobReply.of(jobs.enqueue(connection, "evaluate", parameters))
