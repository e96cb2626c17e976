"""A trained version, and the folders that hold versions."""

import fcntl
import re
import secrets
import shutil
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from app.configuration import EventRule
from app.errors import Invalid, Unavailable
from app.item_table import ItemTable
from app.settings import Settings
from models import storage
from models.arrays import Ints
from models.content import Content
from models.hybrid import Hybrid
from models.profiles import Profiles
from models.validation import Validation

_is_ours = re.compile(r"\d{8}-\d{6}-[0-9a-f]{8}(\.partial)?").fullmatch


@dataclass(frozen=True)
class Version:
    """Everything that serving needs. Users appear as keys only, and keys are never reused."""

    name: str
    database_id: str
    revision: int  # the state's, at the snapshot
    hybrid: Hybrid
    validation: Validation
    content: Content
    profiles: Profiles  # the trained histories, by row
    user_keys: Ints  # int64, sorted: a user's row is their place here
    user_revisions: Ints
    items: ItemTable  # an item's row is its place in `items.keys`
    events: dict[str, EventRule]  # as trained, so that a live event is read as training read its events


class VersionUnreadable(Unavailable):
    """The version's folder is missing or damaged. The trainer notices too, and replaces a live one."""


def new_name() -> str:
    return f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{secrets.token_hex(4)}"


def open_store(settings: Settings, database_id: str) -> "VersionStore":
    if settings.versions_url:
        return SharedStore(settings.data_dir / "version-cache", database_id, settings.versions_url)
    return VersionStore(settings.data_dir / "versions", database_id)


class VersionStore:
    """An immutable folder per version. Nothing is forced to disk: checksums catch what a power cut spoils."""

    def __init__(self, root: Path, database_id: str) -> None:
        self.root = root
        self.database_id = database_id

    def save(self, version: Version) -> int:
        """Returns the size in bytes."""
        with self._building(version.name) as folder:
            storage.save(version, folder)
            return sum(file.stat().st_size for file in folder.iterdir())

    def load(self, name: str) -> Version:
        """Map a version that the database lists. It reads every byte once, to check it."""
        try:
            version = storage.load(Version, self.root / name)
        except storage.Unreadable as error:
            raise VersionUnreadable(f"Version {name} cannot be read: {error}.") from error
        except OSError as error:
            raise Unavailable(f"Version {name} cannot be opened: {error}.") from error
        if (version.name, version.database_id) != (name, self.database_id):
            raise VersionUnreadable(f"The folder of version {name} holds another version.")
        return version

    def verify(self, name: str) -> None:
        """Raise `VersionUnreadable` unless a host that has never seen the version could load it."""
        self.load(name)

    def signature(self, name: str) -> object:
        """Something cheap that changes when the version's files do."""
        with suppress(FileNotFoundError):
            stats = {file.name: file.stat() for file in (self.root / name).iterdir()}
            return {file: (stat.st_size, stat.st_mtime_ns) for file, stat in stats.items()}
        return None

    def names(self) -> list[str]:
        """Every folder, half-written ones too."""
        return [folder.name for folder in self.root.glob("*") if _is_ours(folder.name)]

    def delete(self, names: Collection[str]) -> None:
        """A process that has a version mapped is not disturbed."""
        for name in names:
            with suppress(FileNotFoundError):
                shutil.rmtree(self.root / name)

    def trim_cache(self, keep: str | None) -> None:
        """Drop this host's copies of other versions. Call it whenever the live version changes."""

    @contextmanager
    def _building(self, name: str) -> Iterator[Path]:
        partial = self.root / f"{name}.partial"
        try:
            yield partial
            partial.rename(self.root / name)
        except OSError as error:
            raise Unavailable(f"Cannot write a version to {self.root}: {error.strerror or error}.") from error
        finally:
            shutil.rmtree(partial, ignore_errors=True)


class SharedStore(VersionStore):
    """Versions under an fsspec URL, with a local copy of the one in use, since only a file can be mapped."""

    def __init__(self, cache: Path, database_id: str, url: str) -> None:
        import fsspec

        super().__init__(cache, database_id)
        try:
            self._files, base = fsspec.url_to_fs(url, use_listings_cache=False)
        except (ImportError, ValueError) as error:
            advice = "Give a folder, or an s3:// URL after installing medley-recommender[s3]"
            raise Invalid(f"MEDLEY_VERSIONS_URL cannot be used: {error}. {advice}.") from error
        # Deployments may share a bucket without deleting one another's versions.
        self._base = f"{base.rstrip('/')}/{database_id}"

    def save(self, version: Version) -> int:
        with self._cache_turn():
            size = super().save(version)
            files = sorted((self.root / version.name).iterdir())
            targets = [f"{self._base}/{version.name}/{file.name}" for file in files]
            with self._reaching():
                self._files.put(list(map(str, files)), targets)
        return size

    def load(self, name: str) -> Version:
        with self._cache_turn():
            with suppress(VersionUnreadable):
                return super().load(name)
            return self._fetch(name)

    def verify(self, name: str) -> None:
        with self._cache_turn():
            self._fetch(name)

    def signature(self, name: str) -> object:
        marks = ("name", "size", "mtime", "ETag")
        return sorted(str([entry.get(mark) for mark in marks]) for entry in self._list(f"/{name}"))

    def names(self) -> list[str]:
        return list(filter(_is_ours, (Path(entry["name"]).name for entry in self._list(""))))

    def delete(self, names: Collection[str]) -> None:
        for name in names:
            with self._reaching(), suppress(FileNotFoundError):
                self._files.rm(f"{self._base}/{name}", recursive=True)
        with self._cache_turn():
            super().delete(names)

    def trim_cache(self, keep: str | None) -> None:
        with self._cache_turn():
            super().delete([name for name in super().names() if name != keep])

    def _fetch(self, name: str) -> Version:
        super().delete([name, f"{name}.partial"])
        sources = [entry["name"] for entry in self._list(f"/{name}")]
        if not sources:
            raise VersionUnreadable(f"Version {name} is not in the shared storage.")
        with self._building(name) as folder:
            folder.mkdir()
            with self._reaching():
                self._files.get(sources, [str(folder / Path(source).name) for source in sources])
        return super().load(name)

    def _list(self, path: str) -> list[dict[str, Any]]:
        with self._reaching(), suppress(FileNotFoundError):
            return list(self._files.ls(self._base + path, detail=True))
        return []

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # each of fsspec's back ends has errors of its own
            raise Unavailable(f"The shared storage for versions is unavailable: {error}") from error

    @contextmanager
    def _cache_turn(self) -> Iterator[None]:
        """The processes of one host take turns, so a version is downloaded once."""
        self.root.mkdir(parents=True, exist_ok=True)
        with (self.root / "lock").open("ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
