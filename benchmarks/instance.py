"""A Medley in a temporary folder, driven as a user would drive it."""

import json
import os
import subprocess
import tempfile
import time
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path

import psutil

from app.settings import Settings
from benchmarks.harness import high_water
from tests.support.servers import MEDLEY, running, serve


class Instance:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.settings = Settings.isolated(self.folder / "data")

    def run(self, *arguments):
        """The standard output of `medley ARGUMENTS`."""
        command, environment = [*MEDLEY, *map(str, arguments)], os.environ | self.settings.environment()
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"medley {arguments[0]} failed: {done.stderr[-2000:]}")
        return done.stdout

    def cost(self, *arguments):
        """The seconds that `medley ARGUMENTS` takes, and the sum of its processes' peaks of memory in GB."""
        started, peaks = time.perf_counter(), {}
        with redirect_stdout(None), running(self.settings, *map(str, arguments)) as command:
            while command.process.poll() is None:
                # A process may end at any moment.
                with suppress(psutil.Error, OSError, IndexError):
                    for process in (command.process, *command.descendants()):
                        peaks[process.pid] = high_water(process.pid)
                time.sleep(0.05)
            if command.process.returncode:
                raise RuntimeError(f"medley {arguments[0]} failed: {command.log()[-2000:]}")
        return time.perf_counter() - started, sum(peaks.values())

    def configure(self, **changes):
        (self.folder / "config.json").write_text(json.dumps(changes))
        self.run("config", self.folder / "config.json")

    def serve(self, **options):
        return serve(self.settings, **options)


@contextmanager
def instance(rows=None):
    """An empty Medley, or one that has imported these `Rows`."""
    with tempfile.TemporaryDirectory() as folder:
        medley = Instance(folder)
        if rows is not None:
            medley.run("import", "ratings", rows.write(medley.folder / "ratings.csv"))
        yield medley
