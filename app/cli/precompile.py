"""A round of training and serving on generated data, which leaves the kernels compiled in their cache."""

from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from app.db.control.config import patch_configuration
from app.jobs.train_now import train_now
from app.logs import configure_logs
from app.sample import store_sample
from app.service import Service
from app.serving.runtime.recommender import Recommender
from app.settings import Settings
from models.registry import KINDS

# The default members, every kind, and the paths that feedback without ratings takes.
_CONFIGURATIONS: tuple[dict[str, Any], ...] = (
    {},
    {"models": {kind: {"kind": kind} for kind in KINDS}},
    {"models": None, "feedback": "implicit"},
)


def precompile() -> None:
    with (
        TemporaryDirectory() as folder,
        Service.open(Settings.isolated(Path(folder))) as service,
    ):
        configure_logs(service.settings)
        store_sample(service.database)
        for configuration in _CONFIGURATIONS:
            with service.database.write() as connection:
                patch_configuration(connection, configuration)
            train_now(service)
            # Loading a version runs each of its serving kernels once.
            with closing(Recommender(service)) as recommender:
                recommender.refresh()
