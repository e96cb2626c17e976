"""A round of training and serving on generated data, which leaves the kernels compiled in their cache."""

from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from app.db.control.config import patch_configuration
from app.jobs.train_now import train_now
from app.logs import configure_logs
from app.sample import store_sample
from app.service import Service
from app.serving.runtime.recommender import Recommender
from app.settings import Settings
from models.data.dataset import Observations
from models.data.interactions import Interactions
from models.neighbors.item_tables import related_items
from models.registry import KINDS
from models.training.plan import Plan

# The default members, every kind, and the paths that feedback without ratings takes.
_CONFIGURATIONS: tuple[dict[str, Any], ...] = (
    {},
    {"models": {kind: {"kind": kind} for kind in KINDS}},
    {"models": None, "feedback": "implicit"},
)


def precompile() -> None:
    _compare_dense_rows()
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


def _compare_dense_rows() -> None:
    """Neighbours take another path where most items share users, which the demo's shop does not reach."""
    size = 100
    everything = Interactions.of(*np.divmod(np.arange(size * size), size))
    related_items(Observations(everything, size, size).dataset(Plan()).profiles, size, keep=5, threads=1)
