import numpy as np
import pytest
from scipy.optimize import nnls

from models.base import FitError, Run
from models.baselines.bias import BiasConfig
from models.neighbors import centrality
from models.neighbors.item_knn import ItemKnnConfig
from models.neighbors.learned import learn_weights
from tests.support.planted import dataset, from_rows, planted
from tests.support.tables import _, dense, predictions, profile, random_table, scores, sparse, table_data

# Item 2 has Jaccard similarity 1/2 to item 0 and 1/4 to item 1. The items' means are 4, 2 and 3.
TABLE = [[5, 1, _], [4, _, 4], [3, 3, 2], [_, _, 3]]
PLAIN_LISTS = {"activity_discount": 0, "popularity_power": 0, "normalize": False}
# Items 1 and 2 are equally similar to item 0.
TWINS = [[1, 1, 1, _], [1, 1, 1, 1], [1, _, _, _]]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, 3 + (1 / 2 - 1 / 4) / (3 / 4)),
        ({"damping": 0.25}, 3 + 1 / 4),
        ({"neighbors": 1}, 4),
        ({"kept": 1}, 4),
        ({"aggregate": "mean", "damping": 1}, 3),
        ({"centering": "none"}, (5 / 2 + 1 / 4) / (3 / 4)),
        ({"centering": "user_mean"}, 3 + (2 / 2 - 2 / 4) / (3 / 4)),
        ({"shrinkage": 2}, 3 + (1 / 4 - 1 / 12) / (1 / 4 + 1 / 12)),
    ],
)
def test_a_worked_prediction(options, expected):
    config = ItemKnnConfig(**{"similarity": "jaccard", "centering": "item_mean", "damping": 0} | options)
    assert predictions(config, table_data(TABLE))[0, 2] == pytest.approx(expected)


def test_predictions_agree_with_their_twin():
    table = random_table(0)
    expected = predictions(BiasConfig(), table_data(table))
    z = np.nan_to_num(table - expected)
    unit = z / np.linalg.norm(z, axis=0)
    cosines = unit.T @ unit * (1 - np.eye(z.shape[1]))
    for user, item in np.ndindex(table.shape):
        w = np.maximum(cosines[item], 0) * ~np.isnan(table[user])
        near = np.argsort(-w)[:3]
        expected[user, item] += w[near] @ z[user, near] / (w[near].sum() + 0.2)
    np.testing.assert_allclose(
        predictions(ItemKnnConfig(neighbors=3), table_data(table)), expected, atol=1e-4
    )


@pytest.mark.parametrize(
    "options", [{}, {"activity_discount": 1}, {"popularity_power": 0.5}, {"normalize": True}], ids=str
)
def test_lists_agree_with_their_twin(options):
    config, table = ItemKnnConfig(**PLAIN_LISTS | options), random_table(1)
    interest = np.log2(1 + np.nan_to_num(table))
    x = interest * ((interest > 0).sum(axis=1, keepdims=True) * 1.0) ** (-config.activity_discount / 2)
    lengths = np.linalg.norm(x, axis=0)
    w = x.T @ x / np.outer(lengths, lengths) * (1 - np.eye(len(lengths)))
    w *= (lengths / lengths.max()) ** (2 * config.popularity_power)
    w /= w.sum(axis=1, keepdims=True) if config.normalize else 1
    np.testing.assert_allclose(scores(config, table_data(table, "implicit")), interest @ w, rtol=1e-4)


def test_recent_items_lead_the_list():
    rows = [(0, 0, _, 1.0), (0, 1, _, 2.0), (1, 0, _, 1.0), (1, 2, _, 1.0), (2, 1, _, 1.0), (2, 3, _, 1.0)]
    even, recent = (
        scores(ItemKnnConfig(recent=half_life), dataset(from_rows(rows)))[0] for half_life in (None, 1)
    )
    assert even[2] == pytest.approx(even[3])
    assert recent[2] == pytest.approx(recent[3] / 2)


@pytest.mark.parametrize("similarity", ["cosine", "pearson", "jaccard", "sis", "learned"])
@pytest.mark.parametrize("answers", [predictions, scores])
def test_reputation_0_has_no_influence(similarity, answers):
    honest, shills = random_table(2), random_table(3, (15, 25), 0.9)
    reputation = np.append(np.random.default_rng(0).uniform(0.5, 3, 40), np.zeros(15))
    config = ItemKnnConfig(similarity=similarity, user_weight="trust", shrinkage=2)
    alone = table_data(honest, reputation=reputation[:40])
    attacked = table_data(np.vstack([honest, shills]), reputation=reputation)
    np.testing.assert_allclose(answers(config, attacked, alone.profiles), answers(config, alone), atol=2e-4)
    plain = config.model_copy(update={"user_weight": "none"})
    assert not np.allclose(answers(plain, attacked, alone.profiles), answers(plain, alone), atol=2e-3)


def test_the_trusted_user_decides_unless_a_reputation_is_set():
    table, trust = [[1, 1, _], [1, _, 1], [1, _, _]], sparse([[_] * 3, [_] * 3, [_, 1, _]])
    config = ItemKnnConfig(user_weight="trust")
    by_graph = scores(config, table_data(table, "implicit", trust=trust))[2]
    by_hand = scores(config, table_data(table, "implicit", trust=trust, reputation=np.array([9, _, _])))[2]
    assert by_graph[2] > by_graph[1]
    assert by_hand[1] > by_hand[2]


@pytest.mark.parametrize("item_weight", ["importance", "pagerank", "hits"])
@pytest.mark.parametrize("favoured", [1, 2])
def test_of_two_equally_similar_items_the_more_important_ranks_first(item_weight, favoured):
    pointing = np.where(np.arange(4) == favoured, 4.0, np.nan)
    data = table_data(TWINS, "implicit", importance=pointing, links=sparse([pointing] * 4))
    plain, weighted = (scores(ItemKnnConfig(item_weight=name), data)[2] for name in ("none", item_weight))
    assert plain[1] == plain[2]
    assert weighted[favoured] > weighted[3 - favoured] > 0


def test_importance_counts_by_its_power_and_never_in_a_rating():
    data = table_data(TWINS, importance=np.array([_, 9, 4, _]))
    config = ItemKnnConfig(item_weight="importance", importance_power=0.5)
    assert scores(config, data)[2, 1] / scores(config, data)[2, 2] == pytest.approx(3 / 2)
    data = table_data(random_table(0), importance=np.arange(25.0))
    np.testing.assert_array_equal(predictions(config, data), predictions(ItemKnnConfig(), data))


@pytest.mark.parametrize("item_weight", ["pagerank", "hits"])
def test_without_links_the_similarities_are_the_graph(item_weight):
    data = table_data(TWINS, "implicit")
    boosts = scores(ItemKnnConfig(item_weight=item_weight), data)[1] / scores(ItemKnnConfig(), data)[1]
    assert boosts[1] > boosts[3]


def test_pagerank_and_hits_on_a_worked_graph():
    """0 links to 1 and 2, and 1 to 2. The self-link and the distrust count for nothing."""
    graph = sparse([[5, 1, 1], [_, _, 1], [-1, _, _]])
    visits = np.array([1, 1 + 0.85 / 2, 1 + 0.85 / 2 + 0.85 * (1 + 0.85 / 2)])
    assert centrality.pagerank(graph) == pytest.approx(visits / visits.mean(), abs=1e-5)
    golden = np.array([0, 1, (1 + 5**0.5) / 2])
    assert centrality.authority(graph) == pytest.approx(0.85 * golden / golden.mean() + 0.15, abs=1e-5)


def test_an_unrated_item_is_found_by_content():
    texts = {0: "red wool scarf", 1: "steel pan", 2: "blue wool scarf", 3: "steel pot"}
    data = table_data([[5, 1, _, _], [3, 3, _, _]], item_texts=texts)
    config, visitor = ItemKnnConfig(similarity="content"), profile(data, [5, 1, _, _])
    assert scores(config, data, visitor)[0, 2] > scores(config, data, visitor)[0, 3]
    assert predictions(config, data, visitor)[0, 2] > 3 > predictions(config, data, visitor)[0, 3]
    assert config.fit(data, Run()).similar("items", 2).argmax() == 0
    assert not ItemKnnConfig().fit(data, Run()).similar("items", 2).any()


def test_a_worked_learned_weight():
    """w = sum x y / (sum x x + penalty), over everyone."""
    columns, table = sparse([[2, 1, _], [1, 1, 2]]), sparse([[_, 1], [1, _]])
    assert learn_weights(columns, table, np.ones(3), 4, 1).values == pytest.approx([3 / 10, 3 / 9])


@pytest.mark.parametrize("neighbors", [0, 3])
def test_learned_weights_and_their_predictions_agree_with_least_squares(neighbors):
    table, rho = random_table(4, (60, 12), 0.5), np.random.default_rng(0).uniform(0.5, 1.5, 60)
    data, options = table_data(table), {"centering": "item_mean", "neighbors": 3, "regularization": 20}
    near = ItemKnnConfig(**options).fit(data, Run()).rating
    means, rated = np.nanmean(table, axis=0), ~np.isnan(table)
    learned = learn_weights(sparse((table - means).T), near, rho, 20, 2, neighbors)
    model = ItemKnnConfig(similarity="learned", **options).fit(data, Run())
    typical = np.average(near.values, weights=(rho @ rated).repeat(np.diff(near.indptr)))
    for item in np.flatnonzero(np.diff(near.indptr)):
        row = slice(*near.indptr[item : item + 2])
        z, taken = np.nan_to_num(table - means), rated[:, near.indices[row]]
        x, weights, prior = z[:, near.indices[row]], rho, 0 * near.values[row]
        if neighbors:
            taken &= taken.cumsum(axis=1) <= 3
            x = x * taken * np.sqrt(6 / (taken.sum(axis=1, keepdims=True) + 3))
            weights, prior = rho * rated[:, item], near.values[row] * (2 / 3) / (3 * typical)
            predicted = means[item] + x @ model.rating.values[row]
            np.testing.assert_allclose(model.predict_all(data.profiles)[:, item], predicted, atol=1e-4)
        inputs = np.vstack([x * np.sqrt(weights)[:, None], 20**0.5 * np.eye(len(prior))])
        expected = nnls(inputs, np.append(z[:, item] * np.sqrt(weights), 20**0.5 * prior))[0]
        np.testing.assert_allclose(learned.values[row], expected, atol=1e-3)


@pytest.mark.parametrize("similarity", ["cosine", "pearson", "jaccard", "sis", "learned"])
@pytest.mark.parametrize("rated", [True, False])
def test_similar_items_share_a_taste(similarity, rated):
    model = ItemKnnConfig(similarity=similarity).fit(dataset(planted(rated=rated)), Run())
    assert np.mean([model.similar("items", item).argmax() % 3 == item % 3 for item in range(80)]) > 0.8


def test_the_tables_keep_within_the_memory_given():
    data = dataset(planted())
    model = ItemKnnConfig().fit(data, Run(memory=80 * 5 * 16))
    assert model.config.kept == np.count_nonzero(dense(model.ranking, 80), axis=1).max() == 5
    with pytest.raises(FitError, match="lower `kept`"):
        ItemKnnConfig(kept=50).fit(data, Run(memory=80 * 5 * 16))


@pytest.mark.parametrize("similarity", ["cosine", "pearson", "learned"])
def test_the_unit_of_the_ratings_changes_nothing(similarity):
    config, table = ItemKnnConfig(similarity=similarity), random_table(5)
    in_percent = predictions(config, table_data(20 * table))
    np.testing.assert_allclose(in_percent / 20, predictions(config, table_data(table)), atol=2e-3)


def test_sparser_data_leans_more_on_popularity():
    powers = [
        ItemKnnConfig().fit(table_data(np.ones((n, 3))), Run()).config.popularity_power for n in (1, 100)
    ]
    assert powers == [0.35, 0.035]
