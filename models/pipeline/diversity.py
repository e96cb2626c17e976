"""Maximal marginal relevance (Carbonell and Goldstein, 1998): score traded for variety."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from models.base import Model
from models.kernels.arrays import Floats, Ints

# The likeness, from 0 to 1, of every item in a pool to the one at this place.
Likeness = Callable[[int], Floats]


def diversify(scores: Floats, likenesses: Sequence[Likeness], amount: float, count: int) -> list[int]:
    """The first `count` places of a pool, which comes best first.

    Each pick has the highest `(1 - amount) * relevance - amount * likeness`. Relevance is the score scaled to
    0-1 within the pool; likeness is to the nearest earlier pick, averaged over the measures given.
    """
    count = min(count, len(scores))
    if not count or not likenesses:
        return list(range(count))
    gain = (1 - amount) * (scores - scores[-1]) / (float(scores[0] - scores[-1]) or 1.0)
    nearest, picks = np.zeros(len(scores)), [0]
    while len(picks) < count:
        gain[picks[-1]] = -np.inf
        nearest = np.maximum(nearest, sum(likeness(picks[-1]) for likeness in likenesses) / len(likenesses))
        picks.append(int(np.argmax(gain - amount * nearest)))
    return picks


def by_labels(labels: Sequence[Sequence[str]]) -> Likeness:
    """The cosine of two items' sets of labels."""
    places = {label: place for place, label in enumerate(dict.fromkeys(x for own in labels for x in own))}
    vectors = np.zeros((len(labels), len(places)))
    for item, own in enumerate(labels):
        vectors[item, [places[label] for label in own]] = 1
    return _by_cosine(vectors)


def by_taste(model: Model[Any], items: Ints, n_items: int) -> Likeness:
    """A model's own similarity. An item from `n_items` on is newer than the model, and like no other."""
    known = items < n_items
    if (vectors := model.item_tastes()) is not None:
        # The pool's vectors are enough, where `similar` would pass over the whole catalogue for every pick.
        return _by_cosine(vectors[items * known] * known[:, None])

    def likeness(place: int) -> Floats:
        similar = model.similar("items", int(items[place])) if known[place] else None
        if similar is None:
            return np.zeros(len(items))
        among = np.maximum(similar[items * known], 0) * known
        among[place] = 0
        # A kind's similarities have no common scale, so the nearest in the pool counts as 1.
        return np.asarray(among / (among.max() or 1.0))

    return likeness


def _by_cosine(vectors: Floats) -> Likeness:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    units = vectors / np.where(lengths > 0, lengths, 1)
    return lambda place: np.maximum(units @ units[place], 0)
