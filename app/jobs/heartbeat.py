"""Tells a health check that a trainer on this host is alive, through a file that it keeps touching."""

import os
import socket
import time
from contextlib import suppress
from pathlib import Path

import psutil

SILENT_SECONDS = 30.0
_FORGOTTEN_SECONDS = 86_400


class Heartbeat:
    """Hosts and containers may share the data folder, so the file's name has the host and the process."""

    def __init__(self, data_dir: Path, duties: set[str]) -> None:
        self._file = data_dir / "trainers" / f"{socket.gethostname()}.{os.getpid()}"
        self._turns = dict.fromkeys(duties, float("-inf"))
        self._file.parent.mkdir(exist_ok=True)
        for file in self._file.parent.iterdir():
            if _age(file) > _FORGOTTEN_SECONDS:
                file.unlink(missing_ok=True)

    def beat(self, duty: str) -> None:
        """Note a turn of one duty. The file bears the time of the duty that has been silent longest."""
        self._turns[duty] = time.time()
        if (oldest := min(self._turns.values())) > 0:
            with suppress(OSError):  # the check fails, and the work goes on
                if not self._file.exists():
                    self._file.touch()
                os.utime(self._file, (oldest, oldest))

    def close(self) -> None:
        self._file.unlink(missing_ok=True)


def is_trainer_alive(data_dir: Path) -> bool:
    return any(
        file.stem == socket.gethostname()
        and _age(file) < SILENT_SECONDS
        and psutil.pid_exists(int(file.suffix[1:]))
        for file in (data_dir / "trainers").glob("*.[0-9]*")
    )


def _age(file: Path) -> float:
    with suppress(FileNotFoundError):
        return time.time() - file.stat().st_mtime
    return float("inf")
