"""Everything that answers are made from, as it stood at one revision of the state."""

from dataclasses import dataclass, field
from functools import cached_property, reduce

import numpy as np

from app.db.serving import Stamp
from app.db.state import Pins, State
from app.errors import Invalid
from app.item_table import CATEGORIES
from app.serving.cache import Cache
from app.serving.catalogue import Catalogue
from app.serving.filters import check_names, matching
from app.serving.options import Selection
from app.serving.ranking import Fixed
from app.serving.replies import Reason
from app.serving.served import Served
from app.serving.stopgap import Stopgap
from models.arrays import Bools, frozen
from models.base import Task
from models.hybrid import Blends, Weights
from models.pipeline import BASELINES

_MASK_BYTES = 32 * 2**20
# Up to these a request is answered on the event loop. A thread would add more than it frees.
_QUICK_SECONDS = 0.002
_QUICK_ITEMS = 100_000


@dataclass(frozen=True)
class Live:
    """It never changes, so a request that holds one is not disturbed by a write or a new version."""

    state: State
    catalogue: Catalogue
    served: Served | None
    stopgap: Stopgap
    problem: str | None = None  # why the active version is not the one that is served
    _masks: Cache[Bools] = field(default_factory=lambda: Cache(_MASK_BYTES))

    @cached_property
    def stamp(self) -> Stamp:
        return self.state.database_id, self.state.revision

    @cached_property
    def version_name(self) -> str | None:
        return self.served.version.name if self.served else None

    @property
    def why_no_model(self) -> Reason:
        return "unreadable model" if self.problem else "no model yet"

    @cached_property
    def pins(self) -> Pins:
        """Those in force. A pin that needs a member which the version lacks is suspended."""
        learned = self.learned._asdict()
        return {
            task: {name: pin.get(name, 0.0) for name in learned[task]}
            for task, pin in self.state.pins.items()
            if all(name in learned[task] for name, weight in pin.items() if weight > 0)
        }

    @cached_property
    def learned(self) -> Blends:
        return self.served.hybrid.learned if self.served else Blends({}, {})

    @cached_property
    def blends(self) -> Blends:
        return self.learned._replace(**self.pins)

    def weights(self, task: Task, model: str | None) -> Weights:
        """The task's blend, or that one model alone."""
        if model is None:
            return self.blends.rating if task == "rating" else self.blends.ranking
        if self.served:
            names = self.served.models(task)
        elif members := self.state.configuration.models:
            names = [name for name, config in {**BASELINES, **members}.items() if task in config.tasks]
        else:  # training has yet to choose the members
            return {}
        if model not in names:
            does = "predict ratings" if task == "rating" else "rank items"
            raise Invalid(f"model: {model!r} is none of those that {does}: {', '.join(names)}.", "model")
        return {model: 1.0}

    def fallback(self, model: str | None = None, by_rating: bool = False) -> Fixed:
        if self.served:
            return self.served.fallback(model, by_rating)
        return self.stopgap.popularity(self.catalogue)

    def is_quick(self, model: str | None) -> bool:
        """Whether one user's answer takes so little that it may hold the event loop."""
        if self.served is None or self.catalogue.width > _QUICK_ITEMS:
            return False
        return (self.served.seconds.get(model, 0.0) if model else self._blend_seconds) <= _QUICK_SECONDS

    def allowed(self, options: Selection) -> Bools:
        """By column: the items that the options and the configuration let into a list. Read-only."""
        mask = self._by_default
        if options.filter or options.category:
            key = repr((options.filter, options.category))
            known = self._masks.get(key)
            mask = self._masks.put(key, self._filtered(options), len(mask)) if known is None else known
        if options.exclude:
            mask = mask & ~self.catalogue.among(self.catalogue.find(options.exclude))
        return mask

    @cached_property
    def _by_default(self) -> Bools:
        conditions = (self.state.configuration.default_filter or {}).items()
        masks = [matching(self.catalogue, name, condition) for name, condition in conditions]
        return frozen(reduce(np.logical_and, masks, self.catalogue.listed))

    def _filtered(self, options: Selection) -> Bools:
        check_names(self.catalogue, options.filter or (), "filter")
        mask = self._by_default
        for name, condition in (options.filter or {}).items():
            mask = mask & matching(self.catalogue, name, condition)
        if options.category:
            mask = mask & matching(self.catalogue, CATEGORIES, [*options.category])
        return frozen(mask)

    @cached_property
    def _blend_seconds(self) -> float:
        seconds = self.served.seconds if self.served else {}
        return max(sum(seconds.get(name, 0.0) for name in blend if blend[name] > 0) for blend in self.blends)
