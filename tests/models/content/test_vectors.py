import numpy as np
import pytest

from models.content.terms import Description
from models.content.vectors import Content, ItemVectors
from models.data.metadata import Metadata
from models.kernels.products import dense_row


def similar(row, n_items, **metadata):
    return Content.fit(Metadata(**metadata), n_items).similar(row)


def test_a_worked_cosine():
    """Of the three described items two have `red`; the other words are in one each."""
    red, rare = 1 + np.log(4 / 3), 1 + np.log(4 / 2)
    twice = (1 + np.log(2)) * red
    expected = twice * red / (np.hypot(twice, rare) * np.hypot(red, rare))
    found = similar(0, 5, item_texts={0: "Red, red scarf", 2: "RED hat", 3: "pan", 4: "..."})
    assert found == pytest.approx([1, 0, expected, 0, 0])


def test_an_item_without_a_description_is_like_nothing():
    assert not similar(1, 3, item_texts={0: "hat", 2: "hat"}).any()
    assert similar(1, 3).tolist() == [0, 0, 0]


def test_categories_and_attributes_match_only_their_own_kind():
    found = similar(
        0,
        5,
        item_categories={0: ["Red"], 1: ["red"]},
        item_attributes={0: {"tags": ["a", "b"]}, 2: {"tags": ["b"]}, 3: {"colour": "red"}},
        item_texts={4: "red"},
    )
    assert (found > 0).tolist() == [True, True, True, False, False]


def test_near_numbers_are_alike():
    found = similar(0, 100, item_attributes={item: {"price": 1.5 * item} for item in range(100)})
    assert np.flatnonzero(found).tolist() == list(range(10))


@pytest.mark.parametrize(
    "texts", [("東京の夜", "東京物語", "大阪"), ("किताब नई", "किताब", "कम"), ("Café", "cafe\u0301", "caf")]
)
def test_words_are_found_in_any_script(texts):
    assert (similar(0, 3, item_texts=dict(enumerate(texts))) > 0).tolist() == [True, True, False]


SHOP = Metadata(
    item_texts={0: "red wool scarf", 1: "red red hat", 2: "iron pan"},
    item_categories={0: ["Clothes"], 1: ["Clothes"]},
    item_attributes={0: {"price": 9}, 1: {"price": 30}},
)


def test_the_vocabulary_gives_a_trained_item_its_own_vector():
    content = Content.fit(SHOP, 3)
    again = content.vocabulary.vectorise([Description("hat RED red", ["clothes"], {"price": 30})])
    assert dense_row(again, 0, content.n_terms) == pytest.approx(
        dense_row(content.vectors, 1, content.n_terms)
    )


def test_unknown_terms_weaken_a_match_and_are_no_error():
    content = Content.fit(SHOP, 3)
    newer = [("iron pan", [], {}), ("iron pan lid", [], {"litres": 2}), ("lid", [], {}), ("", [], {})]
    changed = ItemVectors(np.arange(3, 7), content.vocabulary.vectorise(map(Description._make, newer)))
    assert content.similar(2, changed) == pytest.approx([0, 0, 1, 1, 0.5**0.5, 0, 0])


def test_an_item_is_compared_as_it_was_last_described():
    content, changed = Content.fit(SHOP, 3), ItemVectors()
    for columns, texts in (([3, 0], ["hat", "hat"]), ([0], ["pan"])):
        vectors = content.vocabulary.vectorise(Description(text, [], {}) for text in texts)
        changed = changed.updated(ItemVectors(np.array(columns), vectors))
    assert (content.similar(0, changed) > 0).tolist() == [True, False, True, False]
    assert (content.similar(3, changed) > 0).tolist() == [False, True, False, True]
