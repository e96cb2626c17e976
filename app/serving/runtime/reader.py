"""What page views need from SQL, read on the event loop for everyone who is waiting."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

import numpy as np

from app.db.core.database import Database
from app.db.core.quick import QuickReadFailed, open_quick_reader
from app.db.reads.serving import StateRevision, UserRevision, select_revisions
from app.errors import Unavailable
from app.serving.state.histories import aggregated, remember, select_stored
from app.serving.state.serving_state import ServingState
from models.pipeline.query import Users

Question = TypeVar("Question")
Answer = TypeVar("Answer")

_ALONE, _MOST_AT_ONCE = 1, 64
# A longer history takes milliseconds, for which everyone in its batch would wait.
_QUICK_ROWS = 5_000


class Gatherer(Generic[Question, Answer]):
    """Answers everyone who is waiting with one read, and one read at a time.

    Nobody joins a read that has begun, so an answer is never older than its question.
    """

    def __init__(self, read: Callable[[Sequence[Question]], Awaitable[Sequence[Answer]]]) -> None:
        self._read = read
        self._waiting: list[tuple[Question, asyncio.Future[Answer]]] = []
        self._task: asyncio.Task[None] | None = None

    def ask(self, question: Question) -> asyncio.Future[Answer]:
        loop = asyncio.get_running_loop()
        if self._task is None or self._task.done():
            self._task = loop.create_task(self._drain())
        self._waiting.append((question, reply := loop.create_future()))
        return reply

    async def _drain(self) -> None:
        while self._waiting:
            # A busy worker's requests come in waves a turn apart. Joined, they share a query and a scoring.
            count = _ALONE
            while count < len(self._waiting) < _MOST_AT_ONCE:
                count = len(self._waiting)
                await asyncio.sleep(0)
            questions, replies = zip(*self._waiting[:_MOST_AT_ONCE], strict=True)
            del self._waiting[:_MOST_AT_ONCE]
            try:
                for reply, answer in zip(replies, await self._read(questions), strict=True):
                    if not reply.done():
                        reply.set_result(answer)
            except Exception as error:
                if isinstance(error, Unavailable):  # those in the queue would each wait as long again
                    replies += tuple(reply for _, reply in self._waiting)
                    self._waiting.clear()
                for reply in replies:
                    if not reply.done():
                        reply.set_exception(error)


class Reader:
    """Its answers raise `QuickReadFailed` where a thread should read instead.

    Revisions and histories have a connection each, so that unchanged users never wait for changed ones.
    """

    def __init__(self, database: Database) -> None:
        self._dialect = database.engine.dialect.name
        self._for_revisions, self._for_histories = open_quick_reader(database), open_quick_reader(database)
        self._histories = Gatherer(self._read_histories)
        self._long: set[int] = set()  # users' keys
        self.revisions = Gatherer(self._read_revisions).ask

    def history(self, live: ServingState, user_revision: UserRevision) -> asyncio.Future[Users]:
        if user_revision.key in self._long:
            raise QuickReadFailed
        return self._histories.ask((live, user_revision))

    def close(self) -> None:
        self._for_revisions.close()
        self._for_histories.close()

    async def _read_revisions(self, users: Sequence[str | None]) -> list[tuple[StateRevision, UserRevision]]:
        return await self._for_revisions.run(select_revisions(self._dialect, users), len(users))

    async def _read_histories(self, asked: Sequence[tuple[ServingState, UserRevision]]) -> list[Users]:
        found: dict[tuple[ServingState, int], Users] = {}
        for live in {live for live, _ in asked}:
            keys = list({user.key for its_state, user in asked if its_state is live})
            interactions = await self._for_histories.run(select_stored(live, self._dialect, keys), len(keys))
            if len(interactions.users) > _QUICK_ROWS:
                long = np.flatnonzero(np.bincount(interactions.users) > _QUICK_ROWS)
                self._long.update(keys[place] for place in long.tolist())
            users = aggregated(live, interactions, keys)
            for place, key in enumerate(keys):
                # A copy, since a view in the cache would keep the whole batch in memory.
                own = users.whole.span(place, place + 1).copy() if len(keys) > 1 else users.whole
                is_trained = users.scored is users.whole
                found[live, key] = Users(own, own) if is_trained else Users.of(own, live.catalogue.n_trained)
        return [remember(live, user, found[live, user.key]) for live, user in asked]
