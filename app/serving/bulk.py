"""Lists and predictions for any number of users, as the rows of a table, all from one version."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import islice, repeat, tee
from typing import Any, TypeVar, cast

import numpy as np
import orjson

from app.errors import Unavailable
from app.list_options import PREDICTED_RATING, ListOptions, Selection
from app.service import Service
from app.serving.lists.lister import Lister
from app.serving.predictions import Predictor
from app.serving.replies import Recommendations
from app.serving.runtime.list_counter import ListCounter
from app.serving.scenarios import by_origin, origin_of, resolved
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
    with closing(StateWatcher(service)) as watcher:
        live = watcher.refresh()
    if live.problem:
        raise Unavailable(f"{live.problem} Run `medley train`.")
    return live


def list_table(
    service: Service, live: ServingState, request: ListOptions, users: Sequence[str], personal_only: bool
) -> tuple[list[str], Iterator[Row]]:
    """The header and the rows. In an experiment they come arm by arm.

    Only a scenario's lists are counted in the results, since others may never be shown to anyone.
    """
    groups = by_origin(live, request, users) or {origin_of(live, request, None): []}
    listers = {origin: Lister.personal(live, resolved(live, request, origin)) for origin in groups}
    fields = [name for lister in listers.values() for name in _extra_columns(lister.options)]
    extra = [name for name in dict.fromkeys(fields) if name not in _LIST_HEADER]

    def rows() -> Iterator[Row]:
        counter = ListCounter(service.database)
        for origin, lister in listers.items():
            for ids, histories, ranked in rank_all(
                service, lister, [users[place] for place in groups[origin]]
            ):
                for reply in lister.present(ids, histories, ranked):
                    if reply["source"] == "personal" or not personal_only:
                        if origin.scenario:
                            counter.served(reply, origin, reply["user"])
                        yield from _rows_of(reply, lister.options.offset + 1, extra, origin.arm_name)
                counter.flush()

    return [*_LIST_HEADER, *extra], rows()


def _extra_columns(options: Selection) -> list[str]:
    explained = ["parts", "because"] if options.explain else []
    if options.explain and (options.boost or options.pin or options.explore):
        explained.append("rules")
    return [*options.fields, *explained, *(("attribution", "arm") if options.scenario else ())]


def _rows_of(reply: Recommendations, first_rank: int, extra: list[str], arm: str) -> Iterator[Row]:
    user, source, entries = reply["user"], reply["source"], cast(list[dict[str, Any]], reply["items"])
    labels = {"attribution": reply.get("attribution"), "arm": arm or None}
    for rank, entry in enumerate(entries, first_rank):
        row = user, rank, entry["item"], round(entry["score"], 6), source
        yield (*row, *(_cell(name, entry.get(name, labels.get(name))) for name in extra)) if extra else row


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
