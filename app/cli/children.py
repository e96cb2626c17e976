"""Child processes that are kept running, and that never outlive their parent."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

PARENT_VARIABLE = "MEDLEY_PARENT_PID"
_POLL_SECONDS = 0.2
_STOP_SECONDS = 5
_LONGEST_PAUSE_SECONDS = 30


@contextmanager
def keep_running(command: str) -> Iterator[None]:
    """Run `medley COMMAND` for the length of the block, and start it again whenever it ends."""
    stopping = threading.Event()
    supervisor = threading.Thread(target=_supervise, args=(command, stopping), name=command)
    supervisor.start()
    try:
        yield
    finally:
        stopping.set()
        supervisor.join()


def follow_parent(parent: int) -> None:
    """Stop this process once its parent is gone, which after `kill -9` nobody else will do."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_POLL_SECONDS)
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(_STOP_SECONDS)
        os.kill(os.getpid(), signal.SIGKILL)

    threading.Thread(target=watch, name="follow parent", daemon=True).start()


def _supervise(command: str, stopping: threading.Event) -> None:
    import structlog

    # -P keeps a folder named `app` or `models` in the working directory from being imported instead of ours.
    arguments = [sys.executable, "-P", "-m", "app.cli", command]
    environment = os.environ | {PARENT_VARIABLE: str(os.getpid())}
    pause = 1
    while not stopping.is_set():
        started = time.monotonic()
        child = subprocess.Popen(arguments, env=environment, stdin=subprocess.DEVNULL)
        while child.poll() is None:
            if stopping.wait(_POLL_SECONDS):
                _stop(child)
                return
        if time.monotonic() - started > _LONGEST_PAUSE_SECONDS:
            pause = 1
        if not stopping.wait(pause):
            structlog.get_logger().warning("restarting", command=command, exit_code=child.returncode)
        # One that keeps failing must not take a core from serving.
        pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)


def _stop(child: subprocess.Popen[bytes]) -> None:
    child.terminate()
    try:
        child.wait(_STOP_SECONDS)
    except subprocess.TimeoutExpired:
        child.kill()
        child.wait()
