"""How much a user or an item counts: PageRank, HITS and the weights that were set by hand."""

import numpy as np

from models.data.dataset import Dataset
from models.kernels.arrays import Floats, Sparse, owners

_FOLLOW = 0.85
_MOST_ROUNDS = 100
_SETTLED = 1e-7


def _links(graph: Sparse) -> Sparse:
    """Nobody vouches for themselves, and distrust passes on nothing."""
    counted = (graph.values > 0) & (graph.indices != owners(graph.indptr))
    return Sparse.of(graph.indptr, graph.indices, graph.values * counted)


def pagerank(graph: Sparse) -> Floats:
    """The long-run visits of a walker who follows a link 85% of the time and else jumps. They average 1."""
    n = len(graph.indptr) - 1
    links = _links(graph).to_scipy(n).astype(np.float64)
    outgoing = links.sum(axis=1)
    share = np.divide(_FOLLOW, outgoing, out=np.zeros(n), where=outgoing > 0)
    ranks = np.ones(n)
    for _ in range(_MOST_ROUNDS):
        followed = links.T @ (ranks * share)
        ranks, before = followed + (1 - followed.sum() / max(n, 1)), ranks
        if np.abs(ranks - before).sum() <= _SETTLED * n:
            break
    return ranks


def authority(graph: Sparse) -> Floats:
    """Kleinberg's HITS authorities, mixed 85 to 15 with an even share. They average 1.

    Unmixed, everything outside the densest cluster of links has authority 0 and could never be recommended.
    """
    n = len(graph.indptr) - 1
    links = _links(graph).to_scipy(n).astype(np.float64)
    scores = np.ones(n)
    if not links.sum():
        return scores
    for _ in range(_MOST_ROUNDS):
        scores, before = links.T @ (links @ scores), scores
        scores /= scores.mean()
        if np.abs(scores - before).sum() <= _SETTLED * n:
            break
    return _FOLLOW * scores + (1 - _FOLLOW)


def reputation(data: Dataset) -> Floats:
    """Each user's `reputation` if set, else their PageRank among the `trust` rows, else 1.

    Scaled so that the average entry that counts at all counts 1, which damping and shrinkage assume.
    """
    given, trust = data.metadata.reputation, data.metadata.trust
    weights = np.ones(data.n_users) if trust is None else pagerank(trust)
    if given is not None:
        weights = np.where(np.isnan(given), weights, given)
    entries = np.diff(data.profiles.indptr) * (weights > 0)
    scaled: Floats = weights / np.average(weights, weights=entries) if entries.any() else weights
    return scaled.astype(np.float32)


def importance(data: Dataset) -> Floats:
    """Each item's `importance`, 1 where it is not set."""
    given = data.metadata.importance
    return np.ones(data.n_items) if given is None else np.nan_to_num(given, nan=1.0)
