"""How alike two items, or two users, are."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from models.base import Side
from models.hybrid import Hybrid, Weights
from models.kernels.arrays import Floats
from models.kernels.parallel import kernel
from models.pipeline.scorers import FixedScores
from models.related.fitted import CONTENT, TASTE, Related


class Part(NamedTuple):
    """One measure of likeness, and what it is multiplied by."""

    alike: Floats  # float32, never negative
    factor: float


class Likeness(NamedTuple):
    """The measures that found anything alike."""

    parts: dict[str, Part]
    last_resort: FixedScores | None = None  # ranks what the parts found nothing for, below all the rest

    def scores(self, width: int) -> FixedScores:
        """Minus infinity for what no measure finds alike. It is named after the measures that lead."""
        total = np.zeros(width, np.float32)
        for alike, factor in self.parts.values():
            _add(alike, float(factor), total)
        name = " + ".join(self.parts)
        if self.last_resort and (rest := self.last_resort.scores).max() > 0:
            ceiling = total.min(where=total > 0, initial=total.max()) if self.parts else 1
            np.copyto(total[: len(rest)], rest * ceiling, where=total[: len(rest)] == 0)
            name = name or self.last_resort.name
        _drop_zeros(total)
        return FixedScores(name, total)

    def shares(self, column: int) -> dict[str, float]:
        """What each part adds to one score. Empty if none adds anything."""
        parts = self.parts.items()
        shares = {
            name: factor * float(alike[column]) for name, (alike, factor) in parts if column < len(alike)
        }
        return shares if any(shares.values()) else {}


def by_members(
    hybrid: Hybrid, weights: Weights, side: Side, row: int, others: Mapping[str, Part] | None = None
) -> dict[str, Part]:
    """The weighted mean of the members' similarities to a trained row, and of some other measures."""
    found = {}
    for name, weight in weights.items():
        if (given := hybrid.model(name).similar(side, row)) is not None:
            alike = np.maximum(given, 0, dtype=np.float32)
            alike[row] = 0
            if nearest := float(alike.max()):
                found[name] = alike, weight, nearest
    found |= {name: (*part, 1.0) for name, part in (others or {}).items() if part.alike.max() > 0}
    whole = sum(weight for _, weight, _ in found.values())
    # Kinds have no common scale, so beside other measures each one's nearest counts as 1.
    return {
        name: Part(alike, weight / (whole * nearest) if len(found) > 1 else 1.0)
        for name, (alike, weight, nearest) in found.items()
    }


def alternatives(
    hybrid: Hybrid, related: Related, column: int, described: FixedScores, weights: Weights | None = None
) -> Likeness:
    """Items that could take an item's place. `described` says how alike their descriptions are to its own."""
    members = {name: share for name, share in (weights or related.similar_weights).items() if share > 0}
    taste, content, others = members.pop(TASTE, 0), members.pop(CONTENT, 0), {}
    if taste and related.taste:
        others[TASTE] = Part(related.taste.similar(column, hybrid.n_items), taste)
    if content:
        others[described.name] = Part(described.scores, content)
    parts = by_members(hybrid, members if column < hybrid.n_items else {}, "items", column, others)
    if taste and not parts and not weights and related.count(column):
        # With one buyer and no description it has no vector, but the members know what else they chose.
        parts = by_members(hybrid, dict.fromkeys(hybrid.members, 1.0), "items", column)
    if related.favours_bestsellers and not weights:
        parts = {
            name: part._replace(alike=part.alike * related.popularity_weights) for name, part in parts.items()
        }
    return Likeness(parts, None if content else described)


@kernel
def _add(alike: Floats, factor: float, total: Floats) -> None:
    for column in range(len(alike)):
        total[column] += np.float32(factor) * alike[column]


@kernel
def _drop_zeros(scores: Floats) -> None:
    for column in range(len(scores)):
        scores[column] = scores[column] if scores[column] > 0 else np.float32(-np.inf)
