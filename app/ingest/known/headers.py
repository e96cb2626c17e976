"""The headers that people give to each field."""

import re
import unicodedata
from functools import cache, lru_cache

from app.ingest.options import Kind

# The first of each kind's fields are its ids, which every row needs.
FIELDS: dict[Kind, tuple[str, ...]] = {
    "ratings": ("user", "item", "rating", "timestamp", "event"),
    "items": ("item", "title", "description", "categories", "attributes", "importance", "hidden"),
    "users": ("user", "reputation", "attributes"),
    "trust": ("source", "target", "weight"),
    "links": ("source", "target", "weight"),
}
ID_FIELDS = frozenset({"user", "item", "source", "target"})
# What a line of an order adds. `price` is that of one unit, from which the value follows.
ORDER_ROLES = ("order", "quantity", "value", "price", "status", "attribution")
# All that a column can be read as.
ROLES = FIELDS | {"ratings": tuple(dict.fromkeys(FIELDS["ratings"] + ORDER_ROLES))}

_USERS = (
    "user customer client member visitor reviewer person account buyer shopper reader listener viewer player"
    " student subscriber rater cust card profile kunde kunden benutzer nutzer utilisateur usuario cliente"
)
_ITEMS = (
    "item product movie film book song track article video game joke recipe course business restaurant hotel"
    " place venue anime show app content post paper listing prod artikel produkt produit producto articulo"
)
# These name the item only when nothing above does: a log of purchases by category, or of plays by artist.
_BROADER_ITEMS = "artist album category page"
_ORDERS = "order invoice basket receipt transaction bestell bestellung rechnung rechnungs commande pedido"


def _spellings(nouns: str, endings: str = "-") -> set[str]:
    return {noun + ending.strip("-") for noun in nouns.split() for ending in endings.split()}


def _id_ranks(own: str, nouns: str, codes: str) -> list[set[str]]:
    return [
        {own + "id"},
        {own},
        _spellings(nouns, "id uuid key") | {"id" + noun for noun in nouns.split()} | _spellings(codes),
        _spellings(nouns, "- code no nr number nummer ref idx"),
    ]


_USER = _id_ranks("user", _USERS, "uid")
_ITEM = _id_ranks("item", _ITEMS, "iid sku skuid productsku itemsku asin isbn stockcode")
_USER_BY_NAME = _spellings(_USERS, "name email") | {"email", "login"}
_USER_LAST = [
    _spellings("household anonymous", "- id key"),
    _spellings("billingemail emailbilling emailaddress"),
]
_VARIANT = _spellings("variant variation lineitem", "id sku") | _spellings("parentasin handle productslug")
# A product's variants and pictures share its handle, and differ in the columns that fit the pattern.
HANDLES = {"handle", "urlhandle"}
OF_VARIANT = re.compile(r"variant|option\dvalue")
_ITEM_NAME = _spellings(_ITEMS, "name title")
_ENDS = "- id user userid item itemid node nodeid"
_EDGE = {
    "source": [{"source"}, _spellings("source from src truster trustor follower citing", _ENDS)],
    "target": [
        {"target"},
        _spellings("target to dst destination trustee followee followed friend cited", _ENDS),
    ],
    "weight": [{"weight"}, _spellings("trust trustvalue strength value score")],
}

# For each field, sets of headers from the surest down. Two columns in the same set are a real ambiguity.
RANKS: dict[Kind, dict[str, list[set[str]]]] = {
    "ratings": {
        "user": [*_USER, _USER_BY_NAME, _spellings("session", "- id"), *_USER_LAST],
        "item": [
            *_ITEM,
            _ITEM_NAME | {"title"},
            _VARIANT,
            _spellings(_BROADER_ITEMS, "- id code name"),
            _spellings("item product", "description"),
        ],
        "rating": [
            {"rating"},
            _spellings("user my your book movie product item star review", "rating score")
            | _spellings("ratings ratingvalue score stars overall bewertung"),
        ],
        "timestamp": [
            {"timestamp"},
            _spellings("unixtime unixreviewtime eventtimestamp timestampms timestampmicros epoch"),
            _spellings("date datetime ts datum fecha when")
            | _spellings("rating review event order purchase invoice transaction", "date time timestamp")
            | _spellings("created rated reviewed ordered purchased viewed occurred", "- at on date")
            | _spellings("daterated datecreated orderpurchasetimestamp"),
            _spellings("time day zeit"),
            _spellings("placed sale sold bestell", "- at on date datum") - {"sale", "sold", "bestell"},
            _spellings("updated modified", "- at on date"),
        ],
        "event": [
            {"event"},
            _spellings("event action interaction behavior behaviour", "- type name"),
            {"feedbacktype"},
        ],
        "order": [
            {"orderid"},
            {"order"},
            _spellings(_ORDERS, "id key uuid") | {"ecommercetransactionid"},
            _spellings(_ORDERS, "- no nr num number nummer name ref reference code")
            | {"billno", "incrementid"},
        ],
        "quantity": [
            {"quantity"},
            _spellings(
                "qty units menge anzahl quantite cantidad quantityordered qtyordered quantitypurchased"
            )
            | _spellings("item product line lineitem order ordered", "quantity qty"),
        ],
        "value": [
            {"value"},
            _spellings("line lineitem row item sales", "total value amount revenue")
            | _spellings("revenue netsales productnetrevenue extendedprice"),
        ],
        "price": [_spellings("unit lineitem item product", "price") | {"itemcost", "einzelpreis"}],
        "status": [
            {"financialstatus"},
            _spellings("orderstatus orderstate poststatus bestellstatus"),
            {"status"},
        ],
        "attribution": [{"attribution"}],
    },
    "items": {
        "item": [
            *_ITEM[:2],
            _ITEM[2] | {"id"},
            _ITEM[3] | {"code"},
            HANDLES,
            _VARIANT,
            _ITEM_NAME | {"title", "name"},
        ],
        "title": [{"title"}, _ITEM_NAME | {"name", "titel", "titre"}, _spellings(_ITEMS)],
        "description": [
            {"description"},
            _spellings("desc summary overview synopsis abstract plot productdescription itemdescription"),
            {"detaildesc"},
        ],
        "categories": [
            {"categories"},
            _spellings("category genres genre categoryname productcategory itemcategory kategorie"),
            _spellings("productcategoryname producttypename"),
        ],
        "attributes": [{"attributes"}],
        "importance": [{"importance"}],
        "hidden": [{"hidden"}, {"ishidden"}],
    },
    "users": {
        "user": [*_USER[:2], _USER[2] | {"id"}, _USER[3], _USER_BY_NAME, *_USER_LAST],
        "reputation": [{"reputation"}],
        "attributes": [{"attributes"}],
    },
    "trust": _EDGE | {"source": [*_EDGE["source"], _USER[0] | _USER[1]]},
    "links": _EDGE | {"source": [*_EDGE["source"], _ITEM[0] | _ITEM[1]]},
}

# Words for money that are a line's only beside an order or a quantity: a view has a price too.
LOOSE_MONEY = {
    "price": [_spellings("price preis prix precio")],
    "value": [_spellings("total totalprice totalamount amount sales subtotal betrag umsatz")],
}
# A number that comes with an event. It is a rating where the event has one of these names.
EVENT_VALUES = _spellings("eventvalue value")
RATING_EVENT = r"(?i)^\s*(item|product)?[ _-]?(rating|rated?|review|reviewed|stars?)\s*$"
# What an order export writes for a customer who has no account.
GUEST = r"(?i)^\s*(guest|anonymous|gast)\s*$"
# The status of an order that came to nothing.
VOID_STATUS = (
    r"(?i)^\s*(wc-)?(cancell?ed|(fully[ _])?refunded|void(ed)?|failed|expired|declined|trash"
    r"|(checkout-)?draft|storniert|annulée?|cancelad[oa])\s*$"
)
# Under these headers stands the date of a cancellation, if there was one.
CANCELLATION_DATES = _spellings("cancelledat canceledat")
# Headers that do not give the time or the item of a row, whatever their cells hold.
OTHER_DATE = re.compile(
    "birth|dob|release|publish|sign|regist|join|since|ship|deliver|fulfil|expir|cancel|refund|return|due"
)
OTHER_ID = re.compile("order|invoice|transaction|row|record|rating|review|event|session|store|shop")
# Attributes, by their names. These hold digits that are not an amount.
CODE_ATTRIBUTE = re.compile(
    r"(^|_)(id|zip|zip_?code|post_?code|postal_?code|phone|isbn\d*|ean|upc|gtin|sku|barcode)$"
)
# How the numbers of a product's variants combine, where it is not by the lowest.
STOCK_ATTRIBUTE = re.compile("(?i)stock|qty|quantity|inventory|available|on_hand")
# Each variant or picture has its own, and the product shows the first.
PICTURE_ATTRIBUTE = re.compile("(?i)image|picture|photo|url|link")

# An order names a product by one of these attributes or else by its title, with the variant after a dash.
SKU_ATTRIBUTES = ("variant_sku", "sku")
VARIANT_DASH = " - "

# The keys under which JSON and Parquet list the lines of an order.
NESTED_LINES = _spellings("items lineitems lines orderlines orderitems products")

# RecBole ends a header with its type.
TYPE_SUFFIX = re.compile(r":(token|float)(_seq)?$")


@lru_cache(maxsize=4096)
def simplify(header: str) -> str:
    """`User ID`, `userId` and `user_id` are one name, and so are `Rating (1-5)` and `rating`."""
    bare = re.sub(r"\s*[(\[].*[)\]]\s*$|^g:", "", TYPE_SUFFIX.sub("", header)) or header
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", bare).casefold()))


@cache
def known_names(kind: Kind, ids_only: bool) -> frozenset[str]:
    roles = [role for role in ROLES[kind] if role in ID_FIELDS or not ids_only]
    return frozenset(name for role in roles for rank in RANKS[kind][role] for name in rank)
