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

from app.errors import Unavailable
from app.events import EventRules
from app.items.table import ItemTable
from app.settings import Settings
from app.versions.bucket import Bucket
from models.content import Content
from models.data.profiles import Profiles
from models.hybrid import Hybrid
from models.kernels.arrays import Ints
from models.related.fitted import Related
from models.storage import folder as storage
from models.training.validation import Validation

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
    related: Related
    profiles: Profiles  # the trained histories, by row
    user_keys: Ints  # int64, sorted: a user's row is their place here
    user_revisions: Ints
    items: ItemTable  # an item's row is its place in `items.keys`
    events: EventRules  # as trained, so that a live event is read as training read its events


class VersionUnreadable(Unavailable):
    """The version's folder is missing or damaged. The trainer notices too, and replaces a live one."""


def new_name() -> str:
    return f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{secrets.token_hex(4)}"


def open_store(settings: Settings, database_id: str) -> "VersionStore":
    if settings.versions_url:
        return SharedStore(settings.data_dir, database_id, settings.versions_url)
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

    def __init__(self, data_dir: Path, database_id: str, url: str) -> None:
        super().__init__(data_dir / "version-cache", database_id)
        self._bucket = Bucket(url, database_id)
        # The trainer's uploads and checks have a folder of their own, and so hold up no server.
        self._scratch = VersionStore(data_dir / "version-scratch", database_id)

    def save(self, version: Version) -> int:
        with self._scratch_for(version.name):
            size = self._scratch.save(version)
            self._bucket.upload(self._scratch.root / version.name)
        return size

    def load(self, name: str) -> Version:
        with _turn(self.root):
            with suppress(VersionUnreadable):
                return super().load(name)
            super().delete([name, f"{name}.partial"])
            self._download(name, self)
            return super().load(name)

    def verify(self, name: str) -> None:
        with self._scratch_for(name):
            self._download(name, self._scratch)
            self._scratch.load(name)

    def signature(self, name: str) -> object:
        return self._bucket.signature(name)

    def names(self) -> list[str]:
        return [*filter(_is_ours, self._bucket.folders()), *self._scratch.names()]

    def delete(self, names: Collection[str]) -> None:
        self._scratch.delete(names)
        super().delete(names)
        for name in names:
            self._bucket.delete(name)

    def trim_cache(self, keep: str | None) -> None:
        with _turn(self.root):
            super().delete([name for name in super().names() if name != keep])

    def _download(self, name: str, into: VersionStore) -> None:
        with into._building(name) as folder:
            if not self._bucket.download(name, folder):
                raise VersionUnreadable(f"Version {name} is not in the shared storage.")

    @contextmanager
    def _scratch_for(self, name: str) -> Iterator[None]:
        with _turn(self._scratch.root):
            self._scratch.delete(self._scratch.names())  # what a killed process left
            try:
                yield
            finally:
                self._scratch.delete([name])


@contextmanager
def _turn(folder: Path) -> Iterator[None]:
    """The processes of one host take turns in a folder, so that a version is downloaded once."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
