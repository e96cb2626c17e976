"""Reordering a caller's own items, such as search results. Nothing is dropped unless that is asked for."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar, cast

from app.items.table import CATEGORIES
from app.list_options import ListOptions
from app.serving.lists.items import CatalogueItems
from app.serving.lists.lister import Lister
from app.serving.lists.pipelines import personal_pipeline
from app.serving.replies import Entry, Recommendations
from app.serving.state.serving_state import ServingState
from models.pipeline.query import Query, Users
from models.pipeline.stages import Pipeline, Ranked

Options = TypeVar("Options", bound=ListOptions)


def keeping_all(options: Options, n: int | None = None) -> Options:
    """Where the options do not say otherwise, they keep what the user has seen, and list `n` items."""
    defaults = {"include_seen": True, "n": n or options.n}
    given = options.model_fields_set
    return options.model_copy(update={name: value for name, value in defaults.items() if name not in given})


class CandidateLister(Lister):
    """Lists the candidates that Medley has never heard of after all others, in the order given."""

    def __init__(
        self, live: ServingState, options: ListOptions, pipeline: Pipeline, unknown: Sequence[str]
    ) -> None:
        super().__init__(live, options, pipeline)
        # They have no attributes, so they meet no filter, and nobody has had them.
        filtered = options.filters or options.category or live.state.configuration.default_filter
        left_out = set(unknown if filtered or options.only_seen else options.exclude)
        self._last = [item for item in dict.fromkeys(unknown) if item not in left_out]

    @classmethod
    def for_batch(cls, live: ServingState, options: ListOptions, candidates: Sequence[str] | None) -> Lister:
        if candidates is None:
            return Lister.personal(live, options)
        options, columns = keeping_all(options), live.catalogue.find(candidates)
        unknown = [item for item, column in zip(candidates, columns.tolist(), strict=True) if column < 0]
        return cls(live, options, personal_pipeline(live, options, columns), unknown)

    def present(self, ids: Sequence[str | None], users: Users, ranked: Ranked) -> list[Recommendations]:
        replies, n, offset = super().present(ids, users, ranked), self.options.n, self.options.offset
        for user, reply in enumerate(replies if self._last else ()):
            listed = reply["items"]
            if listed or not offset:
                start, scores = 0, [entry["score"] for entry in listed]
            else:
                scores = self._earlier_scores(users.one(user))
                start = offset - len(scores)
            lowest = min(scores, default=0.0)
            listed += [self._entry(item, lowest) for item in self._last[start : start + n - len(listed)]]
        return replies

    def _earlier_scores(self, user: Users) -> list[float]:
        """Of the known candidates, which all stand on earlier pages."""
        earlier = replace(self.pipeline, query=Query(self.pipeline.query.seen, 0, self.options.offset))
        items = CatalogueItems(self.live, self.options.limit_per or ())
        return earlier.pages(user, earlier.rank(user), items)[0].scores

    def _entry(self, item: str, score: float) -> Entry:
        entry = cast(Entry, {"item": item, "score": score, "title": None})
        for name in self.options.fields:
            cast(dict[str, object], entry).setdefault(name, [] if name == CATEGORIES else None)
        if self.options.explain:
            entry["parts"], entry["because"] = {"unknown item": score}, []
        return entry
