"""Flat folders of files under an fsspec URL."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from app.errors import Invalid, Unavailable


class Bucket:
    """Any failure to reach the storage raises `Unavailable`."""

    def __init__(self, url: str, database_id: str) -> None:
        import fsspec

        try:
            self._files, base = fsspec.url_to_fs(url, use_listings_cache=False)
        except (ImportError, ValueError) as error:
            advice = "Give a folder, or an s3:// URL after installing the s3 extra"
            raise Invalid(f"MEDLEY_VERSIONS_URL cannot be used: {error}. {advice}.") from error
        if "file" in self._files.protocol:
            self._files = fsspec.filesystem("file", auto_mkdir=True)
        # Deployments may share a bucket without deleting one another's versions.
        self._base = f"{base.rstrip('/')}/{database_id}"

    def upload(self, folder: Path) -> None:
        files = list(folder.iterdir())
        with _reaching():
            self._files.put(
                list(map(str, files)), [f"{self._base}/{folder.name}/{file.name}" for file in files]
            )

    def download(self, name: str, folder: Path) -> bool:
        """False if there is no such folder."""
        sources = [entry["name"] for entry in self._list(f"{self._base}/{name}")]
        if sources:
            folder.mkdir()
            with _reaching():
                self._files.get(sources, [str(folder / Path(source).name) for source in sources])
        return bool(sources)

    def signature(self, name: str) -> list[str]:
        marks = ("name", "size", "mtime", "ETag")
        return sorted(
            str([entry.get(mark) for mark in marks]) for entry in self._list(f"{self._base}/{name}")
        )

    def folders(self) -> list[str]:
        return [Path(entry["name"]).name for entry in self._list(self._base)]

    def delete(self, name: str) -> None:
        with _reaching(), suppress(FileNotFoundError):
            self._files.rm(f"{self._base}/{name}", recursive=True)
        # S3 reports the keys that it refuses in a successful reply, which s3fs passes over.
        if left := self._list(f"{self._base}/{name}"):
            raise Unavailable(
                f"The shared storage refused to delete {left[0]['name']}. Check its permissions."
            )

    def _list(self, path: str) -> list[dict[str, Any]]:
        with _reaching(), suppress(FileNotFoundError):
            return list(self._files.ls(path, detail=True))
        return []


@contextmanager
def _reaching() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # each of fsspec's back ends has errors of its own
        raise Unavailable(f"The shared storage for versions is unavailable: {error}") from error
