"""Compiling kernels and running them on several cores.

Kernels are serial and release the interpreter lock. A request calls one directly; a fit hands ranges of rows
to threads. So each is compiled once, and is safe to call from any thread.
"""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache, partial
from itertools import pairwise
from typing import Any, ParamSpec, TypeVar, cast

import numba

from models.kernels.machine import spare_cache_folder

P = ParamSpec("P")
R = TypeVar("R")
T = TypeVar("T")

# Enough of fastmath to vectorise sums, without the part that assumes away NaN and infinity.
_SAFE_FASTMATH = {"reassoc", "contract", "arcp", "nsz"}
# Rows differ widely in cost, so each thread takes several chunks.
_CHUNKS_PER_THREAD = 8
# A pass over memory gains little from more.
_MOST_FOR_A_REQUEST = 4


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile on first use and cache on disk. The cache watches only the file that defines the kernel."""
    jit = partial(numba.njit, function, nogil=True, fastmath=_SAFE_FASTMATH, error_model="numpy")
    try:
        compiled = jit(cache=True)
    except RuntimeError:  # numba can write to none of its usual folders
        compiled = jit(cache=_cache_elsewhere())
    return cast(Callable[P, R], compiled)


@cache
def _cache_elsewhere() -> bool:
    if folder := spare_cache_folder(numba.config.CACHE_DIR):
        os.environ["NUMBA_CACHE_DIR"] = str(folder)
        numba.config.reload_config()
    return folder is not None


@cache
def available_threads() -> int:
    """The cores that this process may use, within a container's quota."""
    from joblib import cpu_count

    return int(cpu_count())


@cache
def blas() -> Any:
    """BLAS counts the machine's cores, so the first call holds its threads to a container's quota."""
    import scipy.linalg  # noqa: F401 (it brings a BLAS of its own, which must be loaded to be found)
    from threadpoolctl import ThreadpoolController

    pools = ThreadpoolController().select(user_api="blas")
    for pool in pools.lib_controllers:
        pool.set_num_threads(min(pool.num_threads, available_threads()))
    return pools


@cache
def _pool(threads: int, name: str = "kernel") -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, thread_name_prefix=name)


def serial_blas() -> AbstractContextManager[object]:
    """Holds BLAS to one thread. Its idle threads spin, and would take the cores from the kernels."""
    return cast(AbstractContextManager[object], blas().limit(limits=1))


def map_in_threads(work: Callable[[T], R], tasks: Iterable[T], threads: int) -> list[R]:
    """`work` on each task, in order. It must not itself use more than one thread."""
    if threads == 1:
        return [work(task) for task in tasks]
    with serial_blas():
        return list(_pool(threads).map(work, tasks))


def in_chunks(work: Callable[..., object], count: int, threads: int, *arguments: Any) -> None:
    """Call `work(start, stop, *arguments)` over ranges that cover `range(count)`.

    The ranges depend on the number of threads, so a row's result must not depend on its range. `work` must
    not itself use more than one thread.
    """
    chunks = min(count, threads * _CHUNKS_PER_THREAD)
    if threads == 1 or chunks <= 1:
        work(0, count, *arguments)
        return
    edges = [count * chunk // chunks for chunk in range(chunks + 1)]
    for future in [_pool(threads).submit(work, start, stop, *arguments) for start, stop in pairwise(edges)]:
        future.result()


def on_all_cores(work: Callable[[slice], object], count: int) -> None:
    """Call `work` on equal slices of `range(count)`, to shorten one long step of a request.

    It has threads of its own, so it may be called from any other.
    """
    threads = min(available_threads(), _MOST_FOR_A_REQUEST)
    own, *others = (slice(count * part // threads, count * (part + 1) // threads) for part in range(threads))
    futures = [_pool(threads, "request").submit(work, part) for part in others]
    work(own)
    for future in futures:
        future.result()
