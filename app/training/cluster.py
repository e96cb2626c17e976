"""Where pure functions run: in this process, or on a Dask cluster."""

import pickle
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from app.errors import Invalid, MedleyError, Unavailable
from app.settings import Settings
from models.kernels.parallel import available_threads
from models.training.fits import Mapper

T = TypeVar("T")
R = TypeVar("R")

_CONNECT_SECONDS = 10
_WORKER_WAIT_SECONDS = 60
# Finished results wait on the cluster behind a slow one, up to this many for each worker thread.
_BACKLOG_PER_SLOT = 16


@contextmanager
def open_mapper(settings: Settings) -> Iterator[Mapper]:
    """`map` itself or, with `MEDLEY_DASK_ADDRESS`, one like it. Use up its results inside the block."""
    if not settings.dask_address:
        yield map
        return
    try:
        from distributed import Client, KilledWorker
        from distributed.comm.core import CommClosedError
    except ImportError:
        raise Invalid("MEDLEY_DASK_ADDRESS needs Dask: install Medley with its extra, '.[dask]'.") from None
    try:
        client = Client(settings.dask_address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise Unavailable(f"Cannot reach the Dask scheduler in MEDLEY_DASK_ADDRESS: {error}") from error
    try:
        with client:
            yield partial(_map_on_cluster, client)
    except KilledWorker as error:
        raise MedleyError("A task killed every Dask worker that tried it. Give them more memory.") from error
    except (CancelledError, CommClosedError) as error:
        raise Unavailable(f"The Dask scheduler was lost: {error}") from error


def _map_on_cluster(client: Any, function: Callable[[T], R], tasks: Iterable[T], /) -> Iterator[R]:
    """A task is taken only when a worker is free for it, so that tuning can keep to its time."""
    from distributed import wait

    slots = _slots(client)
    # Scattered data dies with its worker. As a task, the scheduler keeps it and can send it again.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        shared = client.submit(pickle.loads, pickle.dumps(function, protocol=5), pure=False)
    waiting = iter(tasks)
    futures: deque[Any] = deque()
    while True:
        running = [future for future in futures if not future.done()]
        room = min(slots - len(running), slots * _BACKLOG_PER_SLOT - len(futures))
        for task in islice(waiting, max(room, 0)):
            # Pickled here, since Dask would look inside tuples for tasks of its own.
            running.append(client.submit(_apply, shared, pickle.dumps(task, protocol=5), pure=False))
            futures.append(running[-1])
        if not futures:
            return
        if futures[0].done():
            yield futures.popleft().result()
            continue
        try:
            wait(running, timeout=_CONNECT_SECONDS, return_when="FIRST_COMPLETED")
        except TimeoutError:
            slots = _slots(client)


def _apply(function: Callable[[Any], R], task: bytes) -> R:
    import scipy.linalg  # noqa: F401 (it brings a BLAS of its own)
    from threadpoolctl import threadpool_limits

    # Dask starts workers with BLAS held to one thread, but here a worker has its machine to itself.
    threadpool_limits(available_threads(), user_api="blas")
    return function(pickle.loads(task))


def _slots(client: Any) -> int:
    """The workers' threads."""
    with suppress(TimeoutError):
        client.wait_for_workers(1, timeout=_WORKER_WAIT_SECONDS)
        return max(1, int(sum(client.nthreads().values())))
    raise Unavailable(f"The Dask scheduler has had no worker for {_WORKER_WAIT_SECONDS} seconds.")
