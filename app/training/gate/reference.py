"""Reads what a new version is compared with."""

import time

import numpy as np

from app.db.control import versions
from app.db.reads.snapshot import Snapshot
from app.service import Service
from app.training.gate.comparison import Reference
from app.versions.status import TrainingStatus
from app.versions.store import VersionUnreadable, open_store
from models.kernels.arrays import Bools
from models.training.plan import Plan

_OUTDATED_SECONDS = 7 * 86_400


def read_reference(service: Service, snapshot: Snapshot) -> Reference | None:
    """The live version or, if an erasure has deleted it, what is left of it."""
    with service.database.snapshot() as connection:
        status = TrainingStatus.read(connection)
        if (row := status.last_live) is None:
            return None
        plan = Plan.model_validate(versions.read_plan(connection, row.name))

    def known() -> Bools:
        try:
            version = open_store(service.settings, status.state.database_id).load(row.name)
        except VersionUnreadable:
            return snapshot.user_keys <= row.last_user_key
        # It takes one entry to learn from and one to hold out.
        return np.isin(snapshot.user_keys, version.user_keys[np.diff(version.profiles.indptr) > 1])

    is_outdated = status.held_back is not None and time.time() - row.created_at > _OUTDATED_SECONDS
    return Reference(row.gains, plan, known, is_outdated)
