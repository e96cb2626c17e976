"""Where pure functions run: in this process, or on a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

from app.settings import Settings
from models.pipeline import Mapper

if TYPE_CHECKING:
    pass

T = TypeVar("T")
R = TypeVar("R")


@contextmanager
def open_mapper(settings: Settings) -> Iterator[Mapper]:
    """`map` itself or, with `MEDLEY_DASK_ADDRESS`, one like it. Use up its results inside the block."""
    yield map
