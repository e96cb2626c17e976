"""What this process may use of its machine, which in a container is less than the machine has."""

import os
import shutil
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

_FIT_BYTES = 2**31
# A run also holds the interpreter, the data and the members that are already fitted.
_FIT_SHARE = 4
# Where each version of Linux's control groups keeps the limit, by the controller's name in /proc.
_MEMORY_LIMITS = {
    "": ("sys/fs/cgroup", "memory.max"),
    "memory": ("sys/fs/cgroup/memory", "memory.limit_in_bytes"),
}


@cache
def fit_memory(root: Path = Path("/")) -> int:
    """The bytes that one fit may take beyond its data."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    groups = root / "proc/self/cgroup"
    for line in groups.read_text().splitlines() if groups.exists() else ():
        _, controller, path = line.split(":", 2)
        if controller in _MEMORY_LIMITS:
            mount, name = _MEMORY_LIMITS[controller]
            group = Path(path.lstrip("/"))
            for folder in (group, *group.parents):
                with suppress(OSError, ValueError):  # a group that cannot be seen, or "max"
                    limits.append(int((root / mount / folder / name).read_text()))
    return min(_FIT_BYTES, min(limits) // _FIT_SHARE)


def spare_cache_folder(precompiled: str) -> Path | None:
    """A private folder for compiled kernels, or None. It starts as a copy of `precompiled`, if that is given.

    Each installation has its own, so that kernels of two releases never meet.
    """
    with suppress(OSError):
        installed = Path(__file__).stat().st_mtime_ns
        folder = Path(tempfile.gettempdir(), f"medley-kernels-{os.geteuid()}-{installed}")
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                draft = Path(scratch, "kernels")
                draft.mkdir(mode=0o700)
                for file in Path(precompiled).glob("*/*.nb[ic]") if precompiled else ():
                    (draft / file.parent.name).mkdir(exist_ok=True)
                    shutil.copyfile(file, draft / file.parent.name / file.name)
                with suppress(OSError):  # another process was first
                    draft.rename(folder)
        # What lies there is run, so nobody else may have written it.
        status = folder.lstat()
        if status.st_uid == os.geteuid() and not status.st_mode & 0o077:
            return folder
    return None
