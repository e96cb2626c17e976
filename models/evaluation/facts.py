"""What a report says of the data and of the fitted models, apart from their accuracy."""

import dataclasses

import numpy as np

from models.data.dataset import Dataset
from models.evaluation.schema import Facts, ItemMap, MapItem
from models.hybrid import Hybrid
from models.kernels.arrays import Ints

# As many rows as a heat map can label.
MAP_ITEMS = 30


def data_facts(data: Dataset) -> Facts:
    per_user, per_item = (counts[counts > 0] for counts in (np.diff(data.profiles.indptr), data.item_counts))
    pairs, ratings, spec = int(per_user.sum()), data.rated.values, data.spec
    steps = round((spec.high - spec.low) / spec.step) + 1
    reach = spec.low - spec.step / 2, spec.low + (steps - 0.5) * spec.step
    # A scale of very many steps, such as prices, is shown in wider bins.
    counts, edges = np.histogram(ratings, np.linspace(*reach, min(steps, 101) + 1))
    centres = np.round((edges[:-1] + edges[1:]) / 2, 6)
    rated = len(ratings) > 0
    return Facts(
        feedback=spec.feedback,
        users=len(per_user),
        items=len(per_item),
        pairs=pairs,
        guest_orders=np.count_nonzero(np.diff(data.guest_profiles.indptr)),
        ratings=len(ratings),
        hits=np.count_nonzero(data.profiles.hits),
        density=pairs / max(len(per_user) * len(per_item), 1),
        median_per_user=float(np.median(per_user)) if pairs else 0,
        median_per_item=float(np.median(per_item)) if pairs else 0,
        top_tenth_share=np.sort(per_item)[len(per_item) * 9 // 10 :].sum() / max(pairs, 1),
        scale=(spec.low, spec.high) if rated else None,
        liked_from=spec.liked_from if rated else None,
        mean_rating=data.mean_rating if rated else None,
        rating_counts=list(zip(centres.tolist(), counts.tolist(), strict=True)) if rated else [],
    )


def item_map(hybrid: Hybrid, data: Dataset) -> ItemMap | None:
    """From the weightiest member with learned vectors, or else with any similarity. Keys are rows here."""
    rows = np.argsort(-data.item_counts, kind="stable")[: min(MAP_ITEMS, np.count_nonzero(data.item_counts))]
    if len(rows) < 2:
        return None

    def precedence(name: str) -> tuple[bool, float]:
        weight = sum(blend.get(name, 0.0) for blend in hybrid.learned.by_task().values())
        return hybrid.members[name].item_tastes() is not None, weight

    for name in sorted(hybrid.members, key=precedence, reverse=True):
        found = (hybrid.members[name].similar("items", int(row)) for row in rows)
        matrix = np.array([each[rows] for each in found if each is not None], np.float64)
        if matrix.any():
            order = _alike_together(matrix)
            items = [MapItem(key=row) for row in rows[order].tolist()]
            return ItemMap(model=name, items=items, similarities=matrix[order][:, order].round(4).tolist())
    return None


def _alike_together(matrix: np.ndarray) -> Ints:
    """Order by the angle in the plane of the two leading eigenvectors."""
    centred = matrix - matrix.mean(axis=0)
    vectors = np.linalg.eigh(centred @ centred.T)[1]
    return np.argsort(np.arctan2(vectors[:, -2], vectors[:, -1]), kind="stable")


def array_bytes(value: object) -> int:
    """The size of the arrays in a fitted model."""
    if isinstance(value, np.ndarray):
        return value.nbytes
    if dataclasses.is_dataclass(value):
        return sum(array_bytes(getattr(value, field.name)) for field in dataclasses.fields(value))
    return sum(map(array_bytes, value)) if isinstance(value, tuple) else 0
