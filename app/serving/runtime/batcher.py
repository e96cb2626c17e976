"""Lists that are asked for at the same moment, with equal options, are scored together."""

import asyncio
from typing import NamedTuple

from cachetools import LRUCache

from app.list_options import ListOptions
from app.serving.lists.lister import Lister
from app.serving.replies import Recommendations
from app.serving.state.serving_state import ServingState
from models.data.profiles import Profiles
from models.pipeline.query import Users

# Past this a batch saves little more, and holds a score of every item for each of its users.
_MOST_USERS = 32
_LISTERS_KEPT = 64

_Key = tuple[ServingState, str]


class _Waiter(NamedTuple):
    user: str | None
    history: Users
    reply: asyncio.Future[Recommendations]


class MicroBatcher:
    """A batch reads the items' vectors once for all its users. Nobody waits for one to fill: it is answered
    at the event loop's next turn, so it has company only when the worker is busy."""

    def __init__(self) -> None:
        self._open: dict[_Key, list[_Waiter]] = {}
        self._live: ServingState | None = None
        self._listers: LRUCache[str, Lister] = LRUCache(_LISTERS_KEPT)

    def join(
        self, live: ServingState, options: ListOptions, user: str | None, history: Users
    ) -> asyncio.Future[Recommendations]:
        key, loop = (live, options.key), asyncio.get_running_loop()
        waiters = self._open.get(key)
        if waiters is None or len(waiters) == _MOST_USERS:
            lister = self._lister(live, options)
            waiters = self._open[key] = []
            loop.call_soon(self._answer, key, lister, waiters)
        waiters.append(_Waiter(user, history, loop.create_future()))
        return waiters[-1].reply

    def _lister(self, live: ServingState, options: ListOptions) -> Lister:
        """Resolving filters and rules takes as long as scoring, and is the same until the state changes."""
        if live is not self._live:
            self._live, self._listers = live, LRUCache(_LISTERS_KEPT)
        if (lister := self._listers.get(options.key)) is None:
            lister = self._listers[options.key] = Lister.personal(live, options)
        return lister

    def _answer(self, key: _Key, lister: Lister, waiters: list[_Waiter]) -> None:
        self._open.pop(key, None)
        if not (waiters := [waiter for waiter in waiters if not waiter.reply.cancelled()]):
            return
        users, histories, replies = zip(*waiters, strict=True)
        try:
            batch = histories[0]
            if len(histories) > 1:
                whole = Profiles.concatenate([history.whole for history in histories])
                batch = Users.of(whole, lister.live.catalogue.n_trained)
            for reply, answer in zip(replies, lister.answer(users, batch), strict=True):
                reply.set_result(answer)
        except Exception as error:
            for reply in replies:
                reply.set_exception(error)
