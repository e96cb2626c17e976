"""Scores for the items that have no feedback, from their content and on the blend's own scale.

The other members know nothing of such an item. So it gets the score that the blend gives, for this user, to
the items with feedback whose content suits the user as well. That line is steep where content explains the
user's choices, and flat where it does not.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from models.base import Model
from models.content.vectors import ItemVectors
from models.data.profiles import Profiles
from models.hybrid import Hybrid
from models.kernels.arrays import Bools, Floats, Ints, frozen
from models.kernels.parallel import kernel
from models.pipeline.top import top_items

# However many new items match, they take at most the 3rd, 7th, 11th... of the first hundred places.
_GAP, _SPACED = 3, 25
# Content orders the new items even where it explains nothing of the blend.
_LEAST_CORRELATION = 0.1
_MOST_DEVIATIONS = 16
# In a larger catalogue the line is fitted to a sample.
_MOST_COMPARED = 50_000


@dataclass(frozen=True)
class NewItems:
    """The described items without feedback, and the first member that can score them. Masks go by column."""

    name: str
    model: Model[Any]
    is_new: Bools
    is_known: Bools  # has feedback
    compared: Floats  # 1 for the known items that the line is fitted to, else 0
    trained: Ints | None  # the trained columns whose content scores are needed; None for all
    changed: ItemVectors

    @classmethod
    def of(
        cls, hybrid: Hybrid, changed: ItemVectors | None = None, listed: Bools | None = None
    ) -> Self | None:
        """None if there are none, or no member reads content. Only `listed` items take up places."""
        name = next((name for name, model in hybrid.members.items() if model.config.reads_content), None)
        if name is None:
            return None
        model, changed = hybrid.members[name], changed or ItemVectors()
        listed = np.ones(hybrid.n_items, np.bool_) if listed is None else listed
        is_known, is_new = np.zeros((2, len(listed)), np.bool_)
        is_known[: hybrid.n_items], is_new[: hybrid.n_items] = model.item_evidence()
        is_new[changed.columns] = np.diff(changed.vectors.indptr) > 0
        is_new &= listed & ~is_known
        if not is_new.any():
            return None
        is_known &= listed
        known, compared = np.flatnonzero(is_known), np.zeros(len(listed), np.float32)
        step = max(-(-len(known) // _MOST_COMPARED), 1)
        compared[known[::step]] = 1
        trained = np.flatnonzero((is_new | (compared > 0))[: hybrid.n_items]) if step > 1 else None
        if not is_new[changed.columns].all():
            changed = changed.take(np.flatnonzero(is_new[changed.columns]))
        return cls(name, model, frozen(is_new), frozen(is_known), frozen(compared), trained, changed)

    def matches(self, users: Profiles) -> Floats:
        """The member's own scores, users by all columns. Those that no step reads may be 0."""
        model, encoded = self.model, self.model.encode(users)
        matches = own = model.score(encoded, self.trained)
        if own.shape[1] < len(self.is_new):
            matches = np.zeros((users.size, len(self.is_new)), np.float32)
            matches[:, slice(own.shape[1]) if self.trained is None else self.trained] = own
        if len(self.changed.columns):
            matches[:, self.changed.columns] = model.score_content(encoded, self.changed.vectors)
        return matches

    def damped(self, matches: Floats) -> Floats:
        """Drawn in as the blend's own terms are, or one rare word would carry an item far up the line."""
        count = max(float(self.compared.sum()), 1)
        matches = matches - (matches @ self.compared / count)[:, None]
        deviations = np.sqrt(np.square(matches) @ self.compared / count)[:, None]
        matches /= 1 + np.abs(matches) / (_MOST_DEVIATIONS * np.maximum(deviations, 1e-4))
        return matches

    def place(self, users: Profiles, scores: Floats) -> Floats:
        """Write their scores into the blend's, which are users by all columns. Returns each user's slope."""
        matches = self.damped(self.matches(users))
        best_new = top_items(matches, _SPACED, users, self.is_new)
        best_known = top_items(scores, _GAP * _SPACED, users, self.is_known)
        had = users.indptr, users.items
        return _place(scores, matches, *had, self.compared, self.is_new, best_new, best_known)


@kernel
def _line(scores: Floats, matches: Floats, had: Ints, compared: Floats) -> tuple[float, float, float]:
    """The intercept and slope of the scores on the matches, and the scores' deviation."""
    n = x = y = xx = xy = yy = 0.0
    for column in range(len(scores)):
        weight = np.float64(compared[column])
        match, score = weight * matches[column], weight * scores[column]
        n, x, y = n + weight, x + match, y + score
        xx, xy, yy = xx + match * match, xy + match * score, yy + score * score
    # An item that the user has had matches itself, which says nothing of how well content predicts.
    for column in had:
        weight = np.float64(compared[column])
        match, score = weight * matches[column], weight * scores[column]
        n, x, y = n - weight, x - match, y - score
        xx, xy, yy = xx - match * match, xy - match * score, yy - score * score
    n = max(n, 1.0)
    x, y = x / n, y / n
    of_matches, of_scores = xx / n - x * x, yy / n - y * y
    deviation = np.sqrt(of_scores) if of_scores > 1e-9 else 1.0
    if of_matches < 1e-12:
        return y - deviation * x, deviation, deviation
    slope = max((xy / n - x * y) / of_matches, _LEAST_CORRELATION * deviation / np.sqrt(of_matches))
    return y - slope * x, slope, deviation


@kernel
def _place(
    scores: Floats,
    matches: Floats,
    indptr: Ints,
    items: Ints,
    compared: Floats,
    is_new: Bools,
    best_new: Ints,
    best_known: Ints,
) -> Floats:
    slopes = np.empty(len(scores), np.float32)
    for user in range(len(scores)):
        row, own = scores[user], matches[user]
        intercept, slope, deviation = _line(row, own, items[indptr[user] : indptr[user + 1]], compared)
        slopes[user] = slope
        spaced, count, score = np.empty(_SPACED, np.float32), 0, np.inf
        while count < _SPACED and best_new[user, count] >= 0:
            # Each stays a little below the one before, so that rounding cannot undo their order.
            step = 1e-4 * deviation
            score = min(intercept + slope * own[best_new[user, count]], score - step)
            ahead = best_known[user, _GAP * count + _GAP - 2]
            if ahead >= 0:
                score = min(score, row[ahead] - step)
            spaced[count] = score
            count += 1
        # The others follow the last of those, closer together if it was held back.
        highest = spaced[0] if count else np.inf
        if count == _SPACED:
            last, held = own[best_new[user, count - 1]], spaced[count - 1] - 1e-4 * deviation
            if held < intercept + slope * last:
                if last > 0:
                    slope = min(slope, max(held - intercept, _LEAST_CORRELATION * deviation) / last)
                intercept = held - slope * last
        for column in range(len(row)):
            row[column] = min(intercept + slope * own[column], highest) if is_new[column] else row[column]
        for place in range(count):
            row[best_new[user, place]] = spaced[place]
    return slopes
