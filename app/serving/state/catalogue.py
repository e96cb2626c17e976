"""Every item as it is now: a version's table, and the changes since."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

import numpy as np

from app.db.reads.histories import rows_of
from app.items.facts import Facts
from app.items.table import CATEGORIES, ItemTable, Record, id_codes
from app.records import MAX_ATTRIBUTES
from models.content.terms import Description
from models.content.vectors import ItemVectors, Vocabulary
from models.hybrid import Hybrid
from models.kernels.arrays import Bools, Ints
from models.pipeline.new_items import NewItems

_RECORDS_KEPT = 10_000


@dataclass(frozen=True)
class Catalogue:
    """Items go by column: the version's rows, and after them each newer key in turn.

    Keys are counted out in order of commit, so every worker gives an item the same column.
    """

    trained: ItemTable
    revision: int  # the state's, up to which changes are in
    changes: tuple[ItemTable, ...] = ()  # oldest first
    deleted: Ints = field(default_factory=lambda: np.empty(0, np.int64))  # keys
    # The vectors of the changed items, in the version's vocabulary.
    described: ItemVectors = field(default_factory=ItemVectors)
    hybrid: Hybrid | None = None  # the version's

    def updated(self, changed: ItemTable, deleted: Sequence[int], revision: int) -> "Catalogue":
        changes = [*self.changes, changed] if len(changed.keys) else list(self.changes)
        # Merging only tables of like size keeps them few, and a small change quick after a large one.
        while len(changes) > 1 and 2 * len(changes[-1].keys) >= len(changes[-2].keys):
            changes[-2:] = [changes[-2].updated(changes[-1])]
        all_deleted = np.append(self.deleted, deleted).astype(np.int64)
        return replace(self, revision=revision, changes=tuple(changes), deleted=all_deleted)

    def redescribed(self, rows: Iterable[tuple[int, Description]], vocabulary: Vocabulary) -> "Catalogue":
        """With the vectors of these changed items, each given by its key."""
        keys = []

        def descriptions() -> Iterator[Description]:
            for key, description in rows:
                keys.append(key)
                yield description

        vectors = vocabulary.vectorise(descriptions())
        columns = self.columns(np.array(keys, np.int64))
        # An item that was stored a moment ago has no column yet, and comes again with the next changes.
        newer = ItemVectors(columns, vectors).take(np.flatnonzero(columns >= 0))
        return replace(self, described=self.described.updated(newer))

    @cached_property
    def n_trained(self) -> int:
        """The number of columns that the version can score."""
        return len(self.trained.keys)

    @cached_property
    def width(self) -> int:
        """The number of columns."""
        return self.n_trained + self._last_key - self._last_trained_key

    @cached_property
    def names(self) -> frozenset[str]:
        """What a filter or `fields` may name."""
        return frozenset([CATEGORIES]).union(*(table.names for table in self._tables))

    @cached_property
    def types(self) -> Callable[[str], frozenset[str]]:
        """The types of value that an attribute has."""
        tables = self._tables
        return lru_cache(MAX_ATTRIBUTES)(
            lambda name: frozenset().union(*(t.full_facts.types(name) for t in tables))
        )

    @cached_property
    def listed(self) -> Bools:
        """By column: neither hidden nor deleted."""
        by_key = np.zeros(self._last_key + 1, np.bool_)
        for table in self._tables:
            by_key[table.keys] = ~table.hidden
        return self._by_column(by_key & ~self._is_deleted)

    @cached_property
    def new_items(self) -> NewItems | None:
        """The listed items without feedback, where a member can score them from their content."""
        return NewItems.of(self.hybrid, self.described, self.listed) if self.hybrid else None

    @cached_property
    def record(self) -> Callable[[int], Record]:
        """The item in a column."""
        tables, keys, shift = (
            self._tables[::-1],
            self.trained.keys,
            self._last_trained_key + 1 - self.n_trained,
        )

        @lru_cache(_RECORDS_KEPT)
        def record(column: int) -> Record:
            key = int(keys[column]) if column < len(keys) else column + shift
            return next(found for table in tables if (found := table.record(key)))

        return record

    @cached_property
    def column(self) -> Callable[[str], int]:
        """`find` for one id, which a page view asks about again and again."""
        return lru_cache(_RECORDS_KEPT)(lambda item: int(self.find([item])[0]))

    def find(self, ids: Sequence[str]) -> Ints:
        """The column of each id, or -1."""
        codes = id_codes(ids)
        keys = self.trained.find(codes)
        for table in self.changes:
            # An id that was deleted and used again has a higher key.
            keys = np.maximum(keys, table.find(codes))
        return self.columns(keys * ~self._is_deleted[keys])

    def columns(self, keys: Ints) -> Ints:
        """The column of each key, or -1."""
        columns = rows_of(self.trained.keys, keys)
        if self.width > self.n_trained:
            newer = (keys > self._last_trained_key) & (keys <= self._last_key)
            columns[newer] = keys[newer] + (self.n_trained - self._last_trained_key - 1)
        return columns

    def among(self, columns: Ints) -> Bools:
        """A mask of these columns. -1 is passed over."""
        mask = np.zeros(self.width, np.bool_)
        mask[columns[columns >= 0]] = True
        return mask

    def has(self, name: str, text: str) -> bool:
        """Whether some item has, or had, this very text under the name."""
        return any(len(table.full_facts.about(name, text).keys) for table in self._tables)

    def marked(self, mark: Callable[[Facts, Bools], None]) -> Bools:
        """By column: the items that `mark` sets, by key, from their latest facts."""
        by_key = np.zeros(self._last_key + 1, np.bool_)
        mark(self.trained.full_facts, by_key)
        for table in self.changes:
            by_key[table.keys] = False
            mark(table.facts, by_key)
        return self._by_column(by_key)

    @cached_property
    def _tables(self) -> tuple[ItemTable, ...]:
        return (self.trained, *self.changes)

    @cached_property
    def _last_trained_key(self) -> int:
        return int(self.trained.keys[-1]) if self.n_trained else 0

    @cached_property
    def _last_key(self) -> int:
        return max([self._last_trained_key, *(int(table.keys[-1]) for table in self.changes)])

    @cached_property
    def _is_deleted(self) -> Bools:
        by_key = np.zeros(self._last_key + 1, np.bool_)
        by_key[self.deleted[self.deleted <= self._last_key]] = True
        return by_key

    def _by_column(self, by_key: Bools) -> Bools:
        if self._last_trained_key == self.n_trained:  # no item was deleted before training
            return by_key[1:]
        return np.concatenate([by_key[self.trained.keys], by_key[self._last_trained_key + 1 :]])
