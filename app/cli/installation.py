"""The kind `all` of `medley export` and `medley import`: a whole installation."""

import gzip
import json
import shutil
import sys
import zlib
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from pathlib import Path

from app.db.backup import draft_in, refuse_live_file
from app.db.installation import export_installation, import_installation
from app.db.reads.stats import read_stats
from app.errors import Invalid
from app.service import Service

_COUNTED = ("users", "items", "ratings", "events", "trust", "links")


def export_all(service: Service, output: Path | None, has_options: bool) -> Generator[bytes, None, None]:
    if has_options:
        raise Invalid("A whole installation has one format and every user. Leave out --format and --user.")
    if output is None and sys.stdout.isatty():
        raise Invalid("Name the file to write, as in --output shop.db.")
    if output and service.database.path:
        refuse_live_file(service.database.path, output)
    return export_installation(service.settings, service.database)


def import_all(files: list[Path], has_options: bool, as_json: bool) -> str:
    """Gives the summary."""
    if has_options or len(files) > 1:
        raise Invalid("A whole installation is one file from `medley export all`, and takes no options.")
    with Service.open() as service, _unpacked(files[0], service.settings.data_dir) as file:
        import_installation(service.settings, service.database, file)
        service.finish_imports()
        with service.database.snapshot() as connection:
            stats = read_stats(connection)
    counts = {name: getattr(stats, name) for name in _COUNTED}
    listed = ", ".join(f"{name}: {count:,}" for name, count in counts.items())
    return json.dumps(counts) if as_json else f"Imported the installation ({listed}). It has no model yet."


@contextmanager
def _unpacked(file: Path, folder: Path) -> Iterator[Path]:
    if file != Path("-") and file.suffix.lower() != ".gz":
        yield file
        return
    with draft_in(folder) as draft:
        try:
            with gzip.open(file) if file.suffix else sys.stdin.buffer as source, draft.open("wb") as target:
                shutil.copyfileobj(source, target)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise Invalid(f"Cannot unpack {file}: {error}. Nothing was changed.") from None
        yield draft
