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
        "user": [*_USER, _USER_BY_NAME, _spellings("session", "- id")],
        "item": [*_ITEM, _ITEM_NAME | {"title"}, _spellings(_BROADER_ITEMS, "- id code name")],
        "rating": [
            {"rating"},
            _spellings("user my your book movie product item star review", "rating score")
            | _spellings("ratings ratingvalue score stars overall bewertung"),
        ],
        "timestamp": [
            {"timestamp"},
            _spellings("date datetime ts unixtime unixreviewtime timestampms epoch datum fecha when")
            | _spellings("rating review event order purchase invoice transaction", "date time timestamp")
            | _spellings("created rated reviewed ordered purchased viewed occurred", "- at on date")
            | _spellings("daterated datecreated"),
            _spellings("time day zeit"),
            _spellings("updated modified", "- at on date"),
        ],
        "event": [{"event"}, _spellings("event action interaction behavior behaviour", "- type name")],
    },
    "items": {
        "item": [*_ITEM[:2], _ITEM[2] | {"id"}, _ITEM[3] | {"code"}, _ITEM_NAME | {"title", "name"}],
        "title": [{"title"}, _ITEM_NAME | {"name", "titel", "titre"}, _spellings(_ITEMS)],
        "description": [
            {"description"},
            _spellings("desc summary overview synopsis abstract plot productdescription itemdescription"),
        ],
        "categories": [
            {"categories"},
            _spellings("category genres genre categoryname productcategory itemcategory kategorie"),
        ],
        "attributes": [{"attributes"}],
        "importance": [{"importance"}],
        "hidden": [{"hidden"}],
    },
    "users": {
        "user": [*_USER[:2], _USER[2] | {"id"}, _USER[3], _USER_BY_NAME],
        "reputation": [{"reputation"}],
        "attributes": [{"attributes"}],
    },
    "trust": _EDGE | {"source": [*_EDGE["source"], _USER[0] | _USER[1]]},
    "links": _EDGE | {"source": [*_EDGE["source"], _ITEM[0] | _ITEM[1]]},
}


@lru_cache(maxsize=4096)
def simplify(header: str) -> str:
    """`User ID`, `userId` and `user_id` are one name, and so are `Rating (1-5)` and `rating`."""
    bare = re.sub(r"\s*[(\[].*[)\]]\s*$|:(token|float)$", "", header) or header
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", bare).casefold()))


@cache
def known_names(kind: Kind, ids_only: bool) -> frozenset[str]:
    roles = [role for role in FIELDS[kind] if role in ID_FIELDS or not ids_only]
    return frozenset(name for role in roles for rank in RANKS[kind][role] for name in rank)
