from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from models.base import Run
from models.data.metadata import Metadata
from models.hybrid import Blends, Hybrid
from models.linear.content import ContentConfig
from models.pipeline import new_items
from models.pipeline.new_items import NewItems
from models.pipeline.query import Query, Users
from models.pipeline.scorers import FixedScores, RankingBlend
from models.pipeline.stages import Pipeline
from tests.support.planted import dataset, planted

KNOWN = 200


def shop(n_new, seed=0):
    """Some users, and the new items that follow 200 known ones."""
    rng, n_items = np.random.default_rng(seed), KNOWN + n_new
    texts = {item: " ".join(map(str, rng.integers(30, size=6))) for item in range(n_items)}
    data = dataset(planted(400, KNOWN)._replace(n_items=n_items, metadata=Metadata(item_texts=texts)))
    hybrid = Hybrid({"text": ContentConfig().fit(data, Run())}, {}, data.spec, n_items, Blends({}, {}))
    return data.profiles.span(0, 20), NewItems.of(hybrid)


def unseen(users, user, n_items=KNOWN):
    return np.setdiff1d(np.arange(n_items), users.span(user, user + 1).items)


def test_a_poor_match_lies_on_the_line_through_the_known_items():
    users, new = shop(5)
    matches = new.damped(new.matches(users))
    scores = (20 * matches + np.random.default_rng(0).normal(size=matches.shape)).astype(np.float32)
    before = scores.copy()
    new.place(users, scores)
    assert_array_equal(scores[:, :KNOWN], before[:, :KNOWN])
    for user in range(users.size):
        known, worst = unseen(users, user), KNOWN + matches[user, KNOWN:].argmin()
        line = np.polyfit(matches[user, known], before[user, known], 1)
        assert scores[user, worst] == pytest.approx(np.polyval(line, matches[user, worst]), abs=1e-3)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("agreement", [-50, 0, 50])
def test_content_decides_their_order_and_they_take_a_quarter_of_the_places_at_most(seed, agreement):
    users, new = shop(2000, seed)
    matches = new.matches(users)
    scores = (agreement * matches + np.random.default_rng(seed).normal(size=matches.shape)).astype(np.float32)
    new.place(users, scores)
    for user in range(users.size):
        by_content = scores[user, KNOWN:][np.argsort(-matches[user, KNOWN:], kind="stable")]
        assert (np.diff(by_content) <= 1e-5).all()
        assert (np.diff(by_content[:25]) < 0).all()
        items = unseen(users, user, KNOWN + 2000)
        taken = np.cumsum(items[np.argsort(-scores[user, items])][:99] >= KNOWN)
        assert (taken <= np.arange(2, 101) // 4).all()
        assert taken[9] >= (agreement > 0)


def test_a_large_catalogue_scores_only_a_sample_of_the_known_items(monkeypatch):
    users, whole = shop(5)
    monkeypatch.setattr(new_items, "_MOST_COMPARED", 20)
    _, sampled = shop(5)
    assert sampled.compared.sum() == 20
    scores = whole.matches(users)
    expected = scores.copy()
    replace(whole, compared=sampled.compared).place(users, expected)
    sampled.place(users, scores)
    assert_allclose(scores, expected, atol=1e-5)


@pytest.mark.parametrize("compared", [20, 1_000])
def test_a_weighted_member_is_scored_once_to_the_same_effect(monkeypatch, compared):
    monkeypatch.setattr(new_items, "_MOST_COMPARED", compared)
    users, new = shop(50)
    hybrid = Hybrid({new.name: new.model}, {}, None, KNOWN + 50, Blends({}, {}))
    blend = RankingBlend(hybrid, {new.name: 1.0})
    expected = blend.scores(users)
    new.place(users, expected)
    calls, score = [], type(new.model).score
    monkeypatch.setattr(type(new.model), "score", lambda *given: calls.append(1) or score(*given))
    pipeline = Pipeline(Query(n=100), blend, FixedScores("", expected[0]), new_items=new)
    ranked = pipeline.rank(Users(users, users))
    assert_allclose(ranked.scores, np.take_along_axis(expected, ranked.columns, 1), atol=1e-4)
    assert len(calls) == 1
