"""Runs a job of any kind, and turns whatever happens into its outcome."""

from typing import Any

import structlog

from app.db.control.jobs import Cancelled, Job, Progress
from app.errors import MedleyError, Unavailable
from app.service import Service
from app.settings import Settings
from models.base import FitError


def execute(settings: Settings, job: Job, progress: Progress) -> dict[str, Any]:
    """The arguments for `jobs.finish`."""
    try:
        with Service.open(settings) as service:
            return {"status": "succeeded", "result": _run(service, job, progress)}
    except Cancelled:
        return {"status": "cancelled"}
    except (MedleyError, FitError, OSError) as error:
        return {
            "status": "failed",
            "error": str(error),
            "transient": isinstance(error, Unavailable | OSError),
        }
    except MemoryError:
        return {"status": "failed", "error": "The job ran out of memory."}
    except Exception as error:
        structlog.get_logger().exception("job crashed", job=job.id)
        summary = str(error).partition("\n")[0]
        return {"status": "failed", "error": f"{type(error).__name__}: {summary}"}


def _run(service: Service, job: Job, progress: Progress) -> dict[str, Any]:
    """Each kind has heavy imports that the others do not need."""
    match job.kind:
        case "train":
            from app.training.run import run_training

            return run_training(service, job, progress)
        case "evaluate":
            from app.training.studies import run_study

            return run_study(service, job.parameters, progress)
        case "import":
            from app.jobs.imports import run_import

            return run_import(service, job.parameters, progress)
