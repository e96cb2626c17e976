"""A child process that runs jobs, so that a job's memory is given back and a fit can be stopped at once."""

import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any

import psutil

from app.db.control.jobs import Cancelled, Job
from app.settings import Settings

_STOP = "stop"
# Fits report progress from their inner loops.
_REPORT_EVERY_SECONDS = 0.05


class WorkerDied(Exception):
    pass


class Worker:
    """The parent's side. The child ends with its parent, however that ends."""

    def __init__(self, settings: Settings, niceness: int, quiet: bool) -> None:
        self._pipe, theirs = Pipe()
        with theirs:
            # -P keeps an `app` or `models` folder in the working directory from being imported. A process
            # group of its own leaves Ctrl-C to the parent.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL if quiet else None,
                pass_fds=[theirs.fileno()],
                env=os.environ | settings.environment(),
                process_group=0,
            )
        # Set before the child starts any thread, since each has a priority of its own.
        os.setpriority(os.PRIO_PROCESS, self._process.pid, os.getpriority(os.PRIO_PROCESS, 0) + niceness)
        self.progress: tuple[float, str | None] = (0.0, None)

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    @property
    def memory(self) -> int:
        return psutil.Process(self._process.pid).memory_info().rss if self.is_alive else 0

    def begin(self, job: Job) -> None:
        self.progress = (0.0, "starting")
        self._send(job)

    def ask_to_stop(self) -> None:
        self._send(_STOP)

    def wait(self, seconds: float) -> dict[str, Any] | None:
        """The job's outcome, if it comes in this time. Keeps `progress` up to date."""
        deadline = time.monotonic() + seconds
        try:
            while (left := deadline - time.monotonic()) > 0 and self._pipe.poll(left):
                message = self._pipe.recv()
                if isinstance(message, dict):
                    return message
                self.progress = message
        except (EOFError, OSError) as error:
            raise WorkerDied(f"exit code {self._process.wait()}") from error
        return None

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()
        self._pipe.close()

    def _send(self, message: Job | str) -> None:
        with suppress(OSError):  # `wait` reports a dead child
            self._pipe.send(message)


class _Child:
    def __init__(self, pipe: Connection) -> None:
        self._pipe = pipe
        self._jobs: SimpleQueue[Job] = SimpleQueue()
        self._sending = threading.Lock()
        self._stopping = False
        self._reported = (0.0, "")

    def run(self) -> None:
        threading.Thread(target=self._listen, daemon=True).start()
        from app.jobs.handlers import execute
        from app.logs import configure_logs

        configure_logs()
        while True:
            self._send(execute(Settings(), self._jobs.get(), self._report))

    def _listen(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                message = self._pipe.recv()
                self._stopping = message == _STOP
                if not self._stopping:
                    self._jobs.put(message)
        os._exit(1)

    def _report(self, share: float, stage: str) -> None:
        now, (then, last_stage) = time.monotonic(), self._reported
        if stage != last_stage or now - then >= _REPORT_EVERY_SECONDS:
            self._reported = (now, stage)
            self._send((min(max(float(share), 0.0), 1.0), stage))
        if self._stopping:
            raise Cancelled

    def _send(self, message: object) -> None:
        with self._sending, suppress(OSError):  # `_listen` ends the process when the parent is gone
            self._pipe.send(message)


if __name__ == "__main__":
    _Child(Connection(int(sys.argv[1]))).run()
