"""The lists that a shop shows beside its personal ones: bought together, buy again, and similar items."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from models import metrics
from models.base import Run
from models.baselines.popular import TrendingConfig
from models.content.vectors import Content
from models.data.aggregate import aggregate
from models.data.dataset import Dataset
from models.data.interactions import Interactions
from models.data.profiles import Profiles
from models.evaluation.schema import HYBRID, ListFigures, ListName
from models.hybrid import Hybrid
from models.kernels.arrays import Bools, Floats, Ints, owners
from models.kernels.parallel import map_in_threads
from models.pipeline.new_items import NewItems
from models.pipeline.query import NOBODY, Query, Restriction, Seen, Users, not_hidden
from models.pipeline.scorers import FixedScores, PlainSum, RankingBlend, Scorer
from models.pipeline.similarity import alternatives
from models.pipeline.stages import Pipeline
from models.pipeline.together import CartBlend
from models.related.baskets import Baskets, is_choice
from models.related.fitted import CONTENT, TOGETHER, Related, baskets_of
from models.training.fits import FirstFit
from models.training.splits import SHARE

RECENT_BESTSELLERS, OWN_MOST_BOUGHT = "recent bestsellers", "own most bought"
# Each list scores every item, so a large catalogue gets fewer.
_MOST_LISTS, _FEWEST_LISTS, _MOST_SCORES = 1_000, 50, 5 * 10**7
_FEWEST_CASES = 20
# This many bestsellers, or a twentieth of the items, are no hits in an order. Listing them earns nothing.
_BESTSELLERS = 50
_SEEN: dict[ListName, Seen] = {"recommend": "skip", "include_seen": "include", "buy_again": "only"}


def measure_shop_lists(fit: FirstFit, content: Content, run: Run) -> dict[ListName, ListFigures]:
    """The lists for which the test rows hold enough orders, or enough repeats."""
    train, rows = fit.split.train, fit.split.test.rows
    rows = rows.take(is_choice(rows, train.spec))
    # A rating of something bought is no order, and no repeat.
    if train.spec.implicit_values == "ratings" or train.spec.feedback != "implicit":
        rows = rows.take(np.isnan(rows.values))
    together = _together(fit, train, rows, content, run)
    if not together and train.guests.size:
        together = _together(fit, *_without_latest_guests(train), content, run)
    return together | _repeats(fit, rows, run)


def measure_spreads(
    hybrid: Hybrid, related: Related, content: Content, listed: Bools
) -> dict[ListName, metrics.Spread]:
    """Of the lists on the bestsellers' pages, without hidden items. A spread needs no held-out rows."""
    counts, shown = related.counts * listed, [not_hidden(listed)]
    items = np.argsort(-counts, kind="stable")[: min(_affordable(hybrid), np.count_nonzero(counts))].tolist()
    if len(items) < _FEWEST_CASES:
        return {}

    def similar(item: int) -> Ints:
        likeness = alternatives(hybrid, related, item, FixedScores(CONTENT, content.similar(item)))
        return Pipeline(Query(), None, likeness.scores(hybrid.n_items), shown).rank(NOBODY).columns

    return {
        "similar": metrics.spread(np.concatenate([similar(item) for item in items])),
        "together": metrics.spread(_cart_lists(hybrid, related, content, items, shown)),
    }


def _without_latest_guests(train: Dataset) -> tuple[Dataset, Interactions]:
    """Hold out the last guests' orders, for a shop whose customers have too few. Ties go by their numbers."""
    guests = train.guests
    ends = np.full(guests.users.max() + 1, -np.inf)
    np.fmax.at(ends, guests.users, guests.times)
    by_time = np.argsort(ends, kind="stable")
    late = np.isin(guests.users, by_time[int(len(by_time) * (1 - SHARE)) :])
    return replace(train, guests=guests.take(~late)), guests.take(late & is_choice(guests, train.spec))


def _together(
    fit: FirstFit, train: Dataset, rows: Interactions, content: Content, run: Run
) -> dict[ListName, ListFigures]:
    """Ask about one item of each test order. The hits are its other items."""
    hybrid = fit.hybrid
    sizes = np.diff((orders := Baskets.of(rows)).indptr)
    if np.count_nonzero(orders.ordered & (sizes > 1)) < _FEWEST_CASES:
        return {}
    related = Related.for_carts(baskets_of(train), train, content, run)
    best = set(np.argsort(-related.counts)[: min(_BESTSELLERS, train.n_items // 20)].tolist())
    asked, hits, most = [], [], _affordable(hybrid)
    for order in np.random.default_rng(fit.split.seed).permutation(np.flatnonzero(orders.ordered)).tolist():
        items = orders.items[orders.indptr[order] : orders.indptr[order + 1]]
        sold = items[(related.counts[items] > 0) & train.listed[items]].tolist()
        if others := set(sold[1:]) - best:
            asked.append(sold[0])
            hits.append(others)
        if len(asked) == most:
            break
    if len(asked) < _FEWEST_CASES:
        return {}
    shown = [not_hidden(train.listed)]
    recent = FixedScores("trending", TrendingConfig().fit(train, run).scores)
    lists = {
        TOGETHER: _cart_lists(hybrid, related, content, asked, shown),
        RECENT_BESTSELLERS: np.array([_rank(None, recent, _cart(item), shown)[0] for item in asked]),
    }
    return {"together": _figures(lists, hits)}


def _repeats(fit: FirstFit, rows: Interactions, run: Run) -> dict[ListName, ListFigures]:
    """The lists that may hold what a user has had. The hits are their test purchases."""
    train, hybrid = fit.split.train, fit.hybrid
    if not rows.size:
        return {}
    known = np.unique(rows.users[np.diff(train.profiles.indptr)[rows.users] > 0])
    users = np.sort(np.random.default_rng(fit.split.seed).permutation(known)[: _affordable(hybrid)])
    past = train.profiles.take(users)
    had, later = _item_sets(past.where(past.seen | past.hits)), _item_sets(_purchases(fit, rows, users))
    hits: dict[ListName, list[set[int]]] = {
        "include_seen": later,
        "buy_again": [bought & own for bought, own in zip(later, had, strict=True)],
    }
    if sum(map(bool, hits["buy_again"])) < _FEWEST_CASES or not hybrid.learned.ranking:
        return {}
    recent, fallback = (FixedScores.of(hybrid, name) for name in ("trending", fit.validation.best_impersonal))
    counted = _purchases(fit, train.interactions.take(is_choice(train.interactions, train.spec)), users)
    new_items, shown = NewItems.of(hybrid, listed=train.listed), [not_hidden(train.listed)]

    def rank(batch: tuple[int, int]) -> dict[tuple[ListName, str], Ints]:
        run.progress(batch[0] / len(users))
        own, weights = past.span(*batch), hybrid.learned.ranking
        scores = {name: hybrid.model(name).score_profiles(own) for name, w in weights.items() if w > 0}
        ways: dict[str, tuple[Scorer | None, FixedScores, Users]] = {
            HYBRID: (RankingBlend(hybrid, weights, scores), fallback, Users(own, own)),
            RECENT_BESTSELLERS: (None, recent, Users(own, own)),
            OWN_MOST_BOUGHT: (_MostBought(hybrid, {"": 1}, recent), recent, Users(counted.span(*batch), own)),
        }
        wanted: list[tuple[ListName, str]] = [("recommend", HYBRID), *product(hits, ways)]
        return {
            (name, way): _rank(*ways[way], shown, _SEEN[name], new_items if way == HYBRID else None)
            for name, way in wanted
        }

    parts = map_in_threads(rank, hybrid.batches(len(users)), run.threads)
    lists = {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
    figures = {
        name: _figures({way: each for (of, way), each in lists.items() if of == name}, hits[name])
        for name in hits
    }
    return {
        name: figures.get(name, ListFigures()).model_copy(
            update={"spread": metrics.spread(lists[name, HYBRID]).share}
        )
        for name in _SEEN
    }


@dataclass(frozen=True)
class _MostBought(PlainSum):
    """What a user has bought most often. Recent bestsellers break ties, and fill the rest of the list."""

    recent: FixedScores

    def add(self, name: str, weight: float, users: Profiles, total: Floats) -> None:
        total += self.recent.shares() / 2
        total[owners(users.indptr), users.items] += users.strengths


def _purchases(fit: FirstFit, rows: Interactions, users: Ints) -> Profiles:
    """Profiles of these users whose strengths count their rows."""
    rows = rows.take(np.isin(rows.users, users))
    lines = Interactions.of(np.searchsorted(users, rows.users), rows.items)
    return aggregate(lines, len(users), replace(fit.hybrid.spec, most_strength=np.inf))


def _item_sets(users: Profiles) -> list[set[int]]:
    return [set(items.tolist()) for items in np.split(users.items, users.indptr[1:-1])]


def _cart(item: int) -> Users:
    return Users(chosen := Profiles.of_items([item]), chosen)


def _cart_lists(
    hybrid: Hybrid, related: Related, content: Content, items: list[int], shown: Sequence[Restriction]
) -> Ints:
    fallback = FixedScores("popular", related.counts)

    def listed(item: int) -> Ints:
        scorer = CartBlend.of(hybrid, related, [item], content.similar)
        return Pipeline(Query(), scorer, fallback, shown).rank(_cart(item)).columns

    return np.concatenate([listed(item) for item in items])


def _rank(
    scorer: Scorer | None,
    fallback: FixedScores,
    users: Users,
    shown: Sequence[Restriction],
    seen: Seen = "skip",
    new: NewItems | None = None,
) -> Ints:
    return Pipeline(Query(seen), scorer, fallback, shown, new_items=new).rank(users).columns


def _figures(lists: dict[str, Ints], hits: list[set[int]]) -> ListFigures:
    cases = [case for case, wanted in enumerate(hits) if wanted]
    relevant = np.array([len(hits[case]) for case in cases])

    def ndcg(each: Ints) -> float:
        found = np.array([[item in hits[case] for item in each[case].tolist()] for case in cases])
        return float(metrics.ndcg(found, relevant).mean())

    return ListFigures(cases=len(cases), ndcg={name: ndcg(each) for name, each in lists.items()})


def _affordable(hybrid: Hybrid) -> int:
    return int(np.clip(_MOST_SCORES // max(hybrid.n_items, 1), _FEWEST_LISTS, _MOST_LISTS))
