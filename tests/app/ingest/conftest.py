import itertools

import pytest

from app.ingest.importing import import_files, open_reader
from app.ingest.options import ImportOptions
from app.ingest.reading import Reader


@pytest.fixture
def saved(tmp_path):
    """Writes text or bytes to a new file."""
    numbers = itertools.count()

    def save(content):
        path = tmp_path / f"file{next(numbers)}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def check(saved):
    """The summary of reading a file, with no database."""

    def run(content, kind="ratings", **options):
        reader = Reader(kind, ImportOptions(**options))
        list(reader.read(saved(content), "file"))
        reader.finish()
        return reader.summary

    return run


@pytest.fixture
def read(check):
    """A file's first rows, as they would be stored."""
    return lambda *arguments, **options: check(*arguments, **options).files[0].first_rows


@pytest.fixture
def store(service, saved):
    """Imports files into the service."""

    def run(*contents, kind="ratings", progress=lambda share, stage: None, **options):
        reader = open_reader(service.database, kind, ImportOptions(**options))
        return import_files(service.database, reader, [saved(each) for each in contents], progress)

    return run


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr("app.ingest.formats.text.FIRST_BLOCK_CHARACTERS", 200)
    monkeypatch.setattr("app.ingest.formats.text.BLOCK_CHARACTERS", 70)


@pytest.fixture
def small_parts(monkeypatch):
    sizes = dict.fromkeys(("ratings", "events", "ids", "edges", "records"), 7)
    monkeypatch.setattr("app.ingest.load.staging.PART_ROWS", sizes)
    monkeypatch.setattr("app.ingest.load.staging._SORTED_AT_ONCE", 25)
    monkeypatch.setattr("app.ingest.load.merging._PAUSE_SECONDS", 0)
