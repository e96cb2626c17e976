"""Scores for the items that have no feedback, from their content and on the blend's own scale.

The other members know nothing of such an item. So it gets the score that the blend gives, for this user, to
the items with feedback whose content suits the user as well. That line is steep where content explains the
user's choices, and flat where it does not.
"""

from dataclasses import dataclass
from functools import cached_property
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
_MOST_COMPARED = 16_000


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
        needed = np.flatnonzero((is_new | (compared > 0))[: hybrid.n_items])
        trained = needed if 4 * len(needed) < hybrid.n_items else None  # picking out more saves nothing
        if not is_new[changed.columns].all():
            changed = changed.take(np.flatnonzero(is_new[changed.columns]))
        return cls(name, model, frozen(is_new), frozen(is_known), frozen(compared), trained, changed)

    def matches(self, users: Profiles, own: Floats | None = None) -> Floats:
        """The member's own scores, users by all columns. Those that no step reads may be 0.

        `own` has its scores of all trained items, if the blend needed them. It may be written over.
        """
        model, columns = self.model, self.trained if own is None else None
        encoded = model.encode(users) if own is None or len(self.changed.columns) else None
        matches = own = model.score(encoded, columns) if own is None else own
        if own.shape[1] < len(self.is_new):
            matches = np.zeros((users.size, len(self.is_new)), np.float32)
            matches[:, slice(own.shape[1]) if columns is None else columns] = own
        if len(self.changed.columns):
            matches[:, self.changed.columns] = model.score_content(encoded, self.changed.vectors)
        return matches

    def damped(self, matches: Floats) -> Floats:
        """Drawn in as the blend's own terms are, or one rare word would carry an item far up the line."""
        _damp(matches, self.compared)
        return matches

    def place(self, users: Profiles, scores: Floats, own: Floats | None = None) -> Floats:
        """Write their scores into the blend's, which are users by all columns. Returns each user's slope."""
        matches = self.damped(self.matches(users, own))
        given = users.indptr, users.items, self.compared, self.is_new, self._new_columns, self.is_known
        lines, crowded = _follow_lines(scores, matches, *given)
        for user in crowded.nonzero()[0].tolist():
            one, row = users.span(user, user + 1), slice(user, user + 1)
            [best_new] = top_items(matches[row], _SPACED, one, self.is_new)
            [best_known] = top_items(scores[row], _GAP * _SPACED, one, self.is_known)
            _space_out(scores[user], matches[user], lines[user], self.is_new, best_new, best_known)
        return lines[:, 1]

    @cached_property
    def _new_columns(self) -> Ints:
        return frozen(np.flatnonzero(self.is_new))


@kernel
def _damp(matches: Floats, compared: Floats) -> None:
    for user in range(len(matches)):  # rows that are iterated over lose their layout, and are not vectorised
        row = matches[user]
        count = total = squares = 0.0
        for column in range(len(row)):
            match = np.float64(compared[column] * row[column])
            count, total, squares = count + compared[column], total + match, squares + match * match
        mean = total / max(count, 1.0)
        deviation = np.sqrt(max(squares / max(count, 1.0) - mean * mean, 1e-8))
        centre, reach = np.float32(mean), np.float32(_MOST_DEVIATIONS * deviation)
        for column in range(len(row)):
            distance = row[column] - centre
            row[column] = distance * reach / (reach + abs(distance))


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
def _follow_lines(
    scores: Floats,
    matches: Floats,
    indptr: Ints,
    items: Ints,
    compared: Floats,
    is_new: Bools,
    new_columns: Ints,
    is_known: Bools,
) -> tuple[Floats, Bools]:
    """Put the new items on each user's line. Gives the lines, and whether one may then rank too high."""
    lines, crowded = np.empty((len(scores), 3)), np.empty(len(scores), np.bool_)
    for user in range(len(scores)):
        row, own, had = scores[user], matches[user], items[indptr[user] : indptr[user + 1]]
        lines[user] = _line(row, own, had, compared)
        intercept, slope = np.float32(lines[user, 0]), np.float32(lines[user, 1])
        for column in range(len(row)):
            on_line, score = intercept + slope * own[column], row[column]
            row[column] = on_line if is_new[column] else score
        highest, ahead = np.float32(-np.inf), 0
        for column in new_columns:
            highest = max(highest, row[np.uint64(column)])
        for column in range(len(row)):
            ahead += is_known[column] & (row[column] > highest)
        for column in had:
            ahead -= is_known[column] & (row[column] > highest)
        crowded[user] = ahead < _GAP * _SPACED
    return lines, crowded


@kernel
def _space_out(
    row: Floats, own: Floats, line: Floats, is_new: Bools, best_new: Ints, best_known: Ints
) -> None:
    intercept, slope, deviation = line[0], line[1], line[2]
    spaced, count, score = np.empty(_SPACED, np.float32), 0, np.inf
    while count < _SPACED and best_new[count] >= 0:
        # Each stays a little below the one before, so that rounding cannot undo their order.
        step = 1e-4 * deviation
        score = min(intercept + slope * own[best_new[count]], score - step)
        ahead = best_known[_GAP * count + _GAP - 2]
        if ahead >= 0:
            score = min(score, row[ahead] - step)
        spaced[count] = score
        count += 1
    # The others follow the last of those, closer together if it was held back.
    highest = spaced[0] if count else np.inf
    if count == _SPACED:
        last, held = own[best_new[count - 1]], spaced[count - 1] - 1e-4 * deviation
        if held < intercept + slope * last:
            if last > 0:
                slope = min(slope, max(held - intercept, _LEAST_CORRELATION * deviation) / last)
            intercept = held - slope * last
    for column in range(len(row)):
        row[column] = min(intercept + slope * own[column], highest) if is_new[column] else row[column]
    for place in range(count):
        row[best_new[place]] = spaced[place]
