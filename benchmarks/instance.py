"""A Medley in a temporary folder, driven as a user would drive it."""

import json
import os
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from pathlib import Path

import psutil
from pydantic import SecretStr

from app.settings import Settings
from benchmarks.harness import high_water
from tests.support.servers import MEDLEY, running, serve


class Instance:
    def __init__(self, folder, database_url=None, command=MEDLEY):
        self.folder, self.command = Path(folder), command
        self.settings = Settings.isolated(self.folder / "data").model_copy(
            update={"database_url": database_url and SecretStr(database_url)}
        )

    def run(self, *arguments):
        """The standard output of `medley ARGUMENTS`."""
        command, environment = [*self.command, *map(str, arguments)], os.environ | self.settings.environment()
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"medley {arguments[0]} failed: {done.stderr[-2000:]}")
        return done.stdout

    def cost(self, *arguments):
        """The seconds that `medley ARGUMENTS` takes, and the sum of its processes' peaks of memory in GB."""
        started, peaks = time.perf_counter(), {}
        with (
            redirect_stdout(None),
            running(self.settings, *map(str, arguments), command=self.command) as command,
        ):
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
        return serve(self.settings, command=self.command, **options)

    @contextmanager
    def serve_as_shipped(self, **options):
        """A server that logs every request, as it does by default. The log is not shown."""
        settings = self.settings.model_copy(update={"log_level": "info"})
        with ExitStack() as stack:
            yield stack.enter_context(serve(settings, command=self.command, **options))
            with redirect_stdout(None):
                stack.close()


@contextmanager
def instance(rows=None, **options):
    """An empty Medley, or one that has imported these `Rows`."""
    with tempfile.TemporaryDirectory() as folder:
        medley = Instance(folder, **options)
        if rows is not None:
            medley.run("import", "ratings", rows.write(medley.folder / "ratings.csv"))
        yield medley
