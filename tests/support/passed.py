"""With MEDLEY_PASSED naming a file, a run notes there which tests pass, and leaves out those noted before."""

import os
from pathlib import Path

_RECORD = os.environ.get("MEDLEY_PASSED")


def pytest_collection_modifyitems(config, items):
    if _RECORD:
        passed = set(Path(_RECORD).read_text().splitlines())
        config.hook.pytest_deselected(items=[item for item in items if item.nodeid in passed])
        items[:] = [item for item in items if item.nodeid not in passed]


def pytest_runtest_logreport(report):
    if _RECORD and report.when == "call" and report.passed:
        with Path(_RECORD).open("a") as record:
            print(report.nodeid, file=record)
