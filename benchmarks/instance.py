"""A Medley in a temporary folder, driven as a user would drive it."""

import json
import os
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from app.settings import Settings
from tests.support.servers import MEDLEY, serve


class Instance:
    def __init__(self, folder):
        self.folder = Path(folder)
        # Not from the environment, which may name a real database.
        self.settings = Settings.model_construct(data_dir=self.folder / "data", log_level="warning")

    def run(self, *arguments):
        """The standard output of `medley ARGUMENTS`."""
        command, environment = [*MEDLEY, *map(str, arguments)], os.environ | self.settings.environment()
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"medley {arguments[0]} failed: {done.stderr[-2000:]}")
        return done.stdout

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
