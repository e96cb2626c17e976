"""What diversity and limits ask about the items of a list, answered from the catalogue."""

from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np

from app.items.attributes import LIST_ATTRIBUTE, listed_in
from app.items.facts import Facts
from app.items.table import CATEGORIES
from app.serving.state.serving_state import ServingState
from models.kernels.arrays import Bools
from models.pipeline.diversity import Likeness, by_labels, by_taste
from models.pipeline.rules import Group

_GROUPS_KEPT = 10_000


class CatalogueItems:
    """Reads records one by one, since a list looks at few items and the catalogue changes often."""

    def __init__(self, live: ServingState, limited: Collection[str]) -> None:
        self._live, self._limited = live, limited
        self._groups: dict[int, Sequence[Group]] = {}

    def likenesses(self, columns: list[int]) -> Sequence[Likeness]:
        """By their categories, and by who chooses them."""
        catalogue, loaded = self._live.catalogue, self._live.loaded
        categories = [catalogue.record(column).categories for column in columns]
        likenesses = [by_labels(categories)] if any(categories) else []
        if columns and loaded and (model := loaded.taste_model):
            likenesses.append(by_taste(model, np.array(columns), catalogue.n_trained))
        return likenesses

    def groups(self, column: int) -> Sequence[Group]:
        if (known := self._groups.get(column)) is not None:
            return known
        record, groups = self._live.catalogue.record(column), []
        for name in self._limited:
            given = record.categories if name == CATEGORIES else record.attributes.get(name, [])
            values = given if isinstance(given, list) else [given]
            if LIST_ATTRIBUTE.search(name):
                values = [
                    part for each in values for part in (listed_in(each) if isinstance(each, str) else [each])
                ]
            # The flag keeps true apart from 1. An empty text is a blank cell, not a value.
            groups += [(name, (isinstance(value, bool), value)) for value in values if value != ""]
        groups = list(dict.fromkeys(groups))
        if len(self._groups) < _GROUPS_KEPT:
            self._groups[column] = groups
        return groups

    def members(self, groups: Collection[Group]) -> Bools:
        """All in one pass over the catalogue, since a deep page fills thousands of groups."""
        labels, numbers = [], defaultdict(list)
        for name, (_, value) in groups:
            if isinstance(value, str | bool):
                labels.append((name, value))
            else:
                numbers[name].append(value)

        def mark(facts: Facts, by_key: Bools) -> None:
            for name, value in labels:
                by_key[facts.about(name, value).keys] = True
            for name, values in numbers.items():
                found = facts.about(name)
                by_key[found.keys[np.isin(found.numbers, np.array(values, np.float64))]] = True

        return self._live.catalogue.marked(mark)
