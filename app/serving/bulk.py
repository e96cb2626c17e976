"""Lists and predictions for any number of users, as the rows of a table, all from one version."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import islice, repeat, tee
from typing import Any, TypeVar

import numpy as np
import orjson

from app.errors import Unavailable
from app.list_options import Selection
from app.service import Service
from app.serving.entries import PREDICTED_RATING
from app.serving.lists.lister import Lister
from app.serving.predictions import Predictor
from app.serving.state.histories import histories_of
from app.serving.state.serving_state import ServingState
from app.serving.state.watcher import StateWatcher
from app.training.cluster import open_mapper
from models.kernels.arrays import Ints
from models.kernels.parallel import available_threads, map_in_threads
from models.pipeline.query import Users
from models.pipeline.stages import Ranked

T = TypeVar("T")
R = TypeVar("R")

Row = Sequence[Any]

PREDICTION_HEADER = ("user", "item", "rating", "low", "high", "source")

_LIST_HEADER = ("user", "rank", "item", "score", "source")
_BATCH_USERS = 256
_BATCH_PAIRS = 50_000
_BATCHES_PER_THREAD = 8


def open_live(service: Service) -> ServingState:
    """A server may fall back for a while, but a file of fallbacks would be sent out unseen."""
    with closing(StateWatcher(service)) as follower:
        live = follower.refresh()
    if live.problem:
        raise Unavailable(f"{live.problem} Run `medley train`.")
    return live


def list_header(options: Selection) -> list[str]:
    extra = [*options.fields, *(("parts", "because") if options.explain else ())]
    return list(dict.fromkeys([*_LIST_HEADER, *extra]))


def list_rows(service: Service, lister: Lister, users: Sequence[str], personal_only: bool) -> Iterator[Row]:
    extra = list_header(lister.options)[len(_LIST_HEADER) :]
    for ids, histories, ranked in rank_all(service, lister, users):
        for reply in lister.present(ids, histories, ranked):
            user, source = reply["user"], reply["source"]
            if source == "personal" or not personal_only:
                entries: list[Any] = reply["items"]
                for rank, entry in enumerate(entries, lister.options.offset + 1):
                    row = user, rank, entry["item"], round(entry["score"], 6), source
                    yield (*row, *(_cell(name, entry[name]) for name in extra)) if extra else row


def rank_all(
    service: Service, lister: Lister, users: Sequence[str]
) -> Iterator[tuple[Sequence[str], Users, Ranked]]:
    """Batch by batch, on every core or on the cluster."""
    size = lister.batch_size(_BATCH_USERS)
    batches = [users[start : start + size] for start in range(0, len(users), size)]
    histories, tasks = tee(_read(service, lister.live, ids) for ids in batches)
    rank = lister.pipeline.rank
    if len(batches) <= 1:
        yield from zip(batches, histories, map(rank, tasks), strict=True)
        return
    with open_mapper(service.settings) as mapper:
        ranked = _on_every_core(rank, tasks) if mapper is map else mapper(rank, tasks)
        yield from zip(batches, histories, ranked, strict=True)


def pair_rows(
    service: Service, predictor: Predictor, users: Sequence[str], who: Ints, items: Sequence[str], what: Ints
) -> Iterator[Row]:
    """The prediction of `items[what[k]]` for `users[who[k]]`, in order."""
    return _predicted(service, predictor, users, who, items, what, predictor.live.catalogue.find(items))


def table_rows(service: Service, predictor: Predictor, users: Sequence[str]) -> Iterator[Row]:
    """Each user with every item that is not hidden."""
    catalogue = predictor.live.catalogue
    columns = np.flatnonzero(catalogue.listed)
    items = [catalogue.record(column).id for column in columns.tolist()]
    size = max(1, _BATCH_PAIRS // max(len(items), 1))
    for start in range(0, len(users) if items else 0, size):
        ids = users[start : start + size]
        who, what = np.divmod(np.arange(len(ids) * len(items)), len(items))
        yield from _predicted(service, predictor, ids, who, items, what, columns)


def _predicted(
    service: Service,
    predictor: Predictor,
    users: Sequence[str],
    who: Ints,
    items: Sequence[str],
    what: Ints,
    columns: Ints,
) -> Iterator[Row]:
    for start in range(0, len(who), _BATCH_PAIRS):
        batch = slice(start, start + _BATCH_PAIRS)
        distinct, places = np.unique(who[batch], return_inverse=True)
        histories = _read(service, predictor.live, [users[user] for user in distinct.tolist()])
        *numbers, reasons = predictor.predict(histories, places, columns[what[batch]])
        rounded = np.round(numbers, 6)
        yield from zip(
            map(users.__getitem__, who[batch].tolist()),
            map(items.__getitem__, what[batch].tolist()),
            *(repeat(None, len(reasons)) if np.isnan(column[0]) else column.tolist() for column in rounded),
            ["fallback" if reason else "personal" for reason in reasons],
            strict=True,
        )


def _read(service: Service, live: ServingState, users: Sequence[str]) -> Users:
    with service.database.read() as connection:
        return histories_of(live, connection, users)


def _on_every_core(work: Callable[[T], R], tasks: Iterable[T]) -> Iterator[R]:
    """A few tasks at a time, so that memory does not grow with their number."""
    threads, waiting = available_threads(), iter(tasks)
    while group := list(islice(waiting, threads * _BATCHES_PER_THREAD)):
        yield from map_in_threads(work, group, threads)


def _cell(name: str, value: object) -> object:
    """A column holds one type, and an attribute may be a number for one item and text for the next."""
    if value is None or isinstance(value, str) or name == PREDICTED_RATING:
        return value
    return orjson.dumps(value).decode()
