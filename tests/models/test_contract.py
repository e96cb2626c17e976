"""What every registered kind must do."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from models.base import Model, Run
from models.data.aggregate import aggregate
from models.data.interactions import Interactions
from models.metrics import ndcg
from models.pipeline.top import top_items
from models.registry import KINDS
from models.storage import folder as storage
from models.training.plan import Plan
from models.training.splits import split
from tests.support.planted import dataset, described, from_rows, planted

PREDICTING = [kind for kind, config in KINDS.items() if "rating" in config.tasks]
IMPERSONAL = {kind for kind, config in KINDS.items() if not config.personal}
# These read only what was browsed, or categories, and have tests of their own.
APART = {"visit", "affinity", "popular_in_category"}
OF_TASTE = sorted({kind for kind, config in KINDS.items() if config.finds_new} - IMPERSONAL - APART)

every_kind = pytest.mark.parametrize("kind", KINDS)


@cache
def held():
    return split(described(planted(600)), Plan(evaluation={"split": "random"}))


@cache
def fitted(kind):
    return KINDS[kind]().fit(held().train, Run(threads=2))


def some_users():
    return held().train.profiles.take(np.arange(30))


def scores(model, users):
    return model.score(model.encode(users))


def all_pairs(n_users, n_items):
    who, items = np.divmod(np.arange(n_users * n_items, dtype=np.int32), np.int32(max(n_items, 1)))
    who.flags.writeable = items.flags.writeable = False
    return who, items


@every_kind
def test_scores_are_a_new_finite_float32_table(kind):
    table = scores(fitted(kind), some_users())
    assert (table.shape, table.dtype, table.flags.writeable) == ((30, 80), np.float32, True)
    assert np.isfinite(table).all()


@every_kind
def test_a_score_depends_on_neither_the_batch_nor_the_items_asked_for(kind):
    model, users, items = fitted(kind), some_users(), np.array([7, 3, 50], np.int32)
    table = scores(model, users)
    assert_allclose(scores(model, users.span(4, 5)), table[4:5], rtol=1e-4, atol=1e-5)
    assert_allclose(model.score(model.encode(users), items), table[:, items], rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("kind", PREDICTING)
def test_pairs_in_any_order_agree_with_the_table_of_predictions(kind):
    model = fitted(kind)
    encoded = model.encode(some_users())
    order = np.random.default_rng(0).permutation(30 * 80)
    who, items = (column[order] for column in all_pairs(30, 80))
    assert_allclose(model.predict(encoded, who, items), model.predict_all(encoded)[who, items], atol=1e-4)


@every_kind
def test_the_result_depends_on_the_seed_and_not_on_the_threads(kind):
    alone = KINDS[kind]().fit(held().train, Run(threads=1))
    assert_allclose(scores(alone, some_users()), scores(fitted(kind), some_users()), rtol=1e-3, atol=1e-3)


@every_kind
def test_the_resolved_config_is_valid_and_gives_the_same_model(kind):
    resolved = KINDS[kind].model_validate_json(fitted(kind).config.model_dump_json())
    again = resolved.fit(held().train, Run(threads=2))
    assert again.config == resolved
    assert_allclose(scores(again, some_users()), scores(fitted(kind), some_users()), rtol=1e-3, atol=1e-3)


@dataclass(frozen=True)
class Stored:
    model: Model


@every_kind
def test_a_stored_model_answers_exactly_as_before(kind, tmp_path):
    storage.save(Stored(fitted(kind)), tmp_path / "version")
    loaded = storage.load(Stored, tmp_path / "version").model
    for users in (some_users(), some_users().as_changed()):
        assert_array_equal(scores(loaded, users), scores(fitted(kind), users))


@every_kind
def test_folding_in_an_unchanged_history_gives_nearly_the_trained_scores(kind):
    trained, folded = (scores(fitted(kind), users) for users in (some_users(), some_users().as_changed()))
    assert (trained == folded).all() or np.corrcoef(trained.ravel(), folded.ravel())[0, 1] > 0.95


@pytest.mark.parametrize("kind", OF_TASTE)
def test_new_users_of_different_taste_get_their_own_kind_of_item(kind):
    rows = [(user, item, 5 if item % 3 == user else 1, item) for user in range(3) for item in range(12)]
    newcomers = aggregate(Interactions.of(*zip(*rows, strict=True)), 3, held().train.spec, np.full(3, -1))
    lists = top_items(scores(fitted(kind), newcomers), 10, newcomers)
    # Chance is a third. `group_mean` reads only three of a user's ratings.
    assert (lists % 3 == np.arange(3)[:, None]).mean() >= (0.55 if kind == "group_mean" else 0.8)


@pytest.mark.parametrize("kind", OF_TASTE)
def test_lists_beat_popularity_on_planted_tastes(kind):
    test = held().test

    def quality(model):
        lists = top_items(scores(model, held().train.profiles.take(test.users)), 10, test.skipped)
        return ndcg(test.found(lists), np.diff(test.hits.indptr)).mean()

    assert quality(fitted(kind)) > 1.4 * quality(fitted("popular"))


@pytest.mark.parametrize("kind", sorted(set(PREDICTING) - IMPERSONAL))
def test_predictions_beat_the_bias_baseline_on_planted_tastes(kind):
    pairs = held().test.ratings

    def rmse(model):
        predicted = model.predict(model.encode(held().train.profiles), pairs.users, pairs.items)
        return np.sqrt(np.mean((predicted - pairs.values) ** 2))

    assert rmse(fitted(kind)) < 0.8 * rmse(fitted("bias"))


@every_kind
def test_threads_can_score_at_once(kind):
    users = some_users().as_changed()
    with ThreadPoolExecutor(4) as pool:
        for table in pool.map(lambda _: scores(fitted(kind), users), range(8)):
            assert_array_equal(table, scores(fitted(kind), users))


@every_kind
def test_similarities_cover_a_side_or_are_absent(kind):
    for side, size in (("users", 600), ("items", 80)):
        similar = fitted(kind).similar(side, 3)
        assert similar is None or (similar.shape == (size,) and np.isfinite(similar).all())


AWKWARD = {
    "no rows": from_rows([], 2, 3),
    "one rating": from_rows([(0, 0, 4)]),
    "two ratings": from_rows([(0, 0, 4, 10), (1, 1, 2, 20)]),
    "all equal": from_rows([(user, item, 3.3) for user in range(6) for item in range(5) if user != item]),
    "diagonal": from_rows([(k, k, 1 + k % 5) for k in range(10)]),
    "zeros": from_rows([(0, 0, 0), (1, 0, 0), (1, 1, 1)]),
    "idle rows": from_rows([(1, 1, 2, 5), (1, 2, 5, 6), (3, 2, 4, 7)], 6, 7),
    "vast scale": from_rows([(k % 7, k % 11, (-1) ** k * 1e9 / (1 + k % 4)) for k in range(60)]),
    "tiny scale": from_rows([(k % 7, k % 11, 1e-6 * (k % 4)) for k in range(60)]),
    "events only": planted(20, 12, 4, rated=False),
}


@every_kind
@pytest.mark.parametrize("case", AWKWARD)
@pytest.mark.parametrize("feedback", ["auto", "implicit"])
def test_awkward_data_gives_finite_answers(kind, case, feedback):
    data = dataset(AWKWARD[case], feedback=feedback)
    model = KINDS[kind]().fit(data, Run())
    KINDS[kind].model_validate_json(model.config.model_dump_json())
    stranger = aggregate(Interactions.of([], []), 1, data.spec, np.array([-1]))
    for users in (data.profiles, data.profiles.as_changed(), stranger, data.profiles.span(0, 0)):
        assert np.isfinite(scores(model, users)).all()
        if kind in PREDICTING:
            assert np.isfinite(model.predict(model.encode(users), *all_pairs(users.size, data.n_items))).all()
