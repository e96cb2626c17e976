"""What every command, worker and trainer starts from: the settings and an open, migrated database."""

from dataclasses import dataclass
from typing import Self

from app.db.control.imports import has_staged_parts, merge_pending
from app.db.core.database import Database
from app.errors import Unavailable
from app.settings import Settings


@dataclass(frozen=True)
class Service:
    """Open one with `Service.open()`, and close it or use it in a `with` block."""

    settings: Settings
    database: Database

    @classmethod
    def open(cls, settings: Settings | None = None) -> Self:
        """Create the data folder and bring the schema up to date. Settings default to the environment's."""
        settings = settings or Settings()
        try:
            # The folder holds what people rated and bought, so other accounts are kept out.
            settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            fix = "Set MEDLEY_DATA_DIR to a writable folder."
            raise Unavailable(f"Cannot create {settings.data_dir}: {error.strerror}. {fix}") from error
        service = cls(settings, Database(settings))
        try:
            service.database.migrate()
            service.finish_imports()
        except BaseException:
            service.close()
            raise
        return service

    def finish_imports(self) -> None:
        """Finish any import whose process died after accepting it, and drop any that died before."""
        with self.database.read() as connection:
            staged = has_staged_parts(connection)
        if staged or merge_pending(self.database):
            from app.ingest.load.merging import finish_accepted_imports

            finish_accepted_imports(self.database)

    def close(self) -> None:
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
