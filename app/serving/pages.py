"""One page of a ranking, in order of score or made more diverse."""

from typing import NamedTuple

import numpy as np

from app.serving.live import Live
from models.diversity import by_labels, by_taste, diversify
from models.factors.vectors import VectorModel

# Diversity reorders each run of this many ranks within itself. A pool that followed the page's size would
# make the order depend on the page, and pages would not join.
POOL = 100


class Pager(NamedTuple):
    live: Live
    offset: int
    n: int
    diversity: float = 0.0

    @property
    def depth(self) -> int:
        """How many of the best the page is drawn from."""
        stop = self.offset + self.n
        return -(-stop // POOL) * POOL if self.diversity else stop

    def page(self, columns: list[int], scores: list[float]) -> tuple[list[int], list[float]]:
        """From a ranking of that depth, which may be padded with -1."""
        count = columns.index(-1) if columns and columns[-1] < 0 else len(columns)
        stop = min(self.offset + self.n, count)
        if not self.diversity:
            return columns[self.offset : stop], scores[self.offset : stop]
        places = []
        for start in range(self.offset - self.offset % POOL, stop, POOL):
            pool = slice(start, min(start + POOL, count))
            picks = self._diversified(columns[pool], scores[pool], stop - start)
            places += [start + pick for pick in picks][max(self.offset - start, 0) :]
        return [columns[place] for place in places], [scores[place] for place in places]

    def _diversified(self, columns: list[int], scores: list[float], count: int) -> list[int]:
        catalogue, served = self.live.catalogue, self.live.served
        categories = [catalogue.record(column).categories for column in columns]
        likenesses = [by_labels(categories)] if any(categories) else []
        if served and served.comparers("items"):
            # Vectors compare a pool at once, where other kinds take a pass over the catalogue for each pick.
            models = [served.hybrid.model(name) for name in served.comparers("items")]
            model = max(
                models, key=lambda model: (isinstance(model, VectorModel), "rating" not in model.config.tasks)
            )
            likenesses.append(by_taste(model, np.array(columns), catalogue.n_trained))
        return diversify(np.array(scores), likenesses, self.diversity, count)
