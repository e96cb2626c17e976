import pytest

from app.configuration import Configuration

# Weight, seen, and the sign of the quantity.
USUAL = [
    ((0.25, False, 1), "view, View, view_item, Product Viewed, ViewContent, detail-page-view, pv, page_view"),
    ((0.25, False, 1), "click, select_item, search_click, view_cart, preview, add_to_compare"),
    ((0.5, False, 1), "add_to_cart, AddToCart, cart, Product Added, added to basket, add_to_cart_click"),
    ((0.5, False, 1), "begin_checkout, InitiateCheckout, add_payment_info, purchase_failed, Failed Order"),
    ((0.5, False, 1), "add, ATC, basket, bag"),
    ((0.5, False, 1), "wishlist, add_to_wishlist, Product Added to Wishlist, bookmark"),
    ((-0.5, False, 1), "remove_from_cart, Product Removed, cart_remove, RemoveFromWishlist, skip"),
    ((1, True, 1), "purchase, Purchase, buy, transaction, Order Completed, checkout_completed"),
    ((1, True, 1), "purchase-complete, search_purchase, like, review, play, interaction, favourite, 購入, ★"),
    ((0, False, 0), "impression, Impressions, view_item_list, Product List Viewed, view_promotion, search"),
    ((-1, True, 1), "dislike, DISLIKED, thumbs_down, not_interested, downvote, hide"),
    ((-1, False, 1), "unlike, unfavorite"),
    ((0, True, -1), "return, Returned, refund, Order Refunded, order_cancelled, cancel"),
]


@pytest.mark.parametrize(("meaning", "names"), USUAL)
def test_the_usual_names_have_their_plain_meaning(meaning, names):
    rules = Configuration().event_rules
    assert {name: rules.meaning(name)[1:] for name in names.split(", ")} == dict.fromkeys(
        names.split(", "), meaning
    )


def test_configured_names_lie_over_the_defaults_in_any_spelling():
    events = {
        "purchase": {"weight": 2, "seen": False},
        "add_to_cart": {"weight": 3},
        "Retoure": {"returns": True},
        "refund": {"weight": -1},
        "return": {"weight": 1},
        "Tip": {"weight": 4},
        "tip": {"weight": 5},
        "ping": {"weight": 0, "seen": False},
    }
    rules = Configuration(events=events).event_rules
    names = "PURCHASE", "AddToCart", "retoure", "Refund", "return", "Tip", "tip", "ping", "view"
    assert [rules.meaning(name)[1:] for name in names] == [
        *[(2, False, 1), (3, True, 1), (0, True, -1), (0, True, -1), (1, True, 1)],
        *[(4, True, 1), (5, True, 1), (0, False, 0), (0.25, False, 1)],
    ]


def test_each_name_is_described():
    assert list(map(Configuration().event_rules.describe, ["View", "refund", "impression"])) == [
        "a view: weight 0.25, and the item stays in the user's lists",
        "a return: returning everything undoes a purchase",
        "an impression: it changes no list",
    ]
