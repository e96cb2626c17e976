"""Timing in turn, calling peers, and printing figures beside their targets."""

import os
import pickle
import statistics
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

ROOT = Path(__file__).parent.parent
PEERS = Path(os.environ.get("MEDLEY_PEERS", ROOT / ".venv-peers"))


class Peer:
    """A process in the peers' environment. `call("factors.fit", rows)` runs `fit` of peers/factors.py."""

    def __init__(self, environment=""):
        """A library whose requirements clash with the others' has an environment inside theirs."""
        self._python = PEERS / environment / "bin" / "python"

    def __enter__(self):
        if not self._python.exists():
            sys.exit(
                "The peers are not installed. Run `make peers`, or set MEDLEY_PEERS to their environment."
            )
        command = [self._python, "-m", "benchmarks.peers"]
        self._process = subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        return self

    def call(self, name, *arguments, **options):
        pickle.dump((name, arguments, options), self._process.stdin)
        self._process.stdin.flush()
        return pickle.load(self._process.stdout)

    def __exit__(self, *_):
        self._process.communicate()


def timed(work, *arguments, **options):
    """The seconds that a call takes, and its result."""
    started = time.perf_counter()
    result = work(*arguments, **options)
    return time.perf_counter() - started, result


def high_water(pid):
    """A process's peak resident memory in GB. Not `ru_maxrss`, which starts from the parent's."""
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e9


def peak_memory(work, *arguments):
    """The result of `work` in a fresh process, and that process's peak memory in GB."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result(), high_water(pool.submit(os.getpid).result())


def in_turn(ours, theirs, rounds=3, warm_up=True):
    """The medians of our seconds, theirs, and theirs over ours. Each function returns its own seconds."""
    if warm_up:
        ours(), theirs()
    pairs = [(ours(), theirs()) for _ in range(rounds)]
    return tuple(statistics.median(column) for column in zip(*((a, b, b / a) for a, b in pairs), strict=True))


def show(measure, value, *, at_least=None, at_most=None, unit="", note=""):
    """Print one row: the figure, its target if it has one, and whether it is met."""
    bounds = [
        f"{sign} {bound:g}{unit}" for sign, bound in ((">=", at_least), ("<=", at_most)) if bound is not None
    ]
    met = (at_least is None or value >= at_least) and (at_most is None or value <= at_most)
    verdict = ("met" if met else "MISSED") if bounds else ""
    figure = f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    print(
        f"{measure:<62} {figure + unit:>11}  {', '.join(bounds):<18} {verdict:<7}{note}".rstrip(), flush=True
    )
