"""The files of particular programs and data sets, where they depart from what headers usually mean."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from app.ingest.known.headers import simplify
from app.ingest.options import Kind


class Source(NamedTuple):
    kind: Kind
    mark: str  # a pattern that one of its headers fits, as written or simplified
    # The headers of a field. Where the first has an empty cell, the next stands in.
    fields: Mapping[str, str] = {}
    # What it writes in a field for no value.
    nothing: Mapping[str, str] = {}
    has_other_events: bool = False  # such as page views, which name no item
    has_money: bool = True  # or else its `value` is a strength
    # The headers of a catalogue by which the same program's orders may name its items, in place of the id.
    as_ordered: str = ""


SOURCES = {
    "Shopify's orders": Source(
        "ratings",
        "lineitem(sku|name)",
        {
            "order": "name ordername",
            "item": "lineitemsku lineitemname",
            "status": "cancelledat financialstatus",
        },
    ),
    "Shopify's products": Source(
        "items",
        "urlhandle|variant(sku|price|grams)|option1name|Body \\(HTML\\)",
        {
            "item": "handle urlhandle",
            "description": "description body",
            "categories": "productcategory type",
            "title": "title",
        },
        as_ordered="variantsku sku title",
    ),
    "Shopify's customers": Source("users", "accepts(email)?marketing", {"user": "email customerid"}),
    "Shopify's orders as JSON": Source(
        "ratings",
        "customer\\.id",
        {
            "user": "customerid email",
            "item": "sku productid title",
            "timestamp": "createdat",
            "status": "cancelledat financialstatus",
        },
    ),
    "WooCommerce's orders": Source(
        "ratings",
        "customeruser(id)?|billingemail|Email \\(Billing\\)|productnetrevenue",
        {"user": "customerid customeruserid customeruser", "item": "productid sku itemname"},
        nothing={"user": "0"},
    ),
    "WooCommerce's products": Source(
        "items",
        "visibilityincatalog(ue)?|regularprice",
        {"item": "id sku", "description": "description shortdescription", "title": "name"},
        as_ordered="sku name",
    ),
    "a Google Merchant feed": Source(
        "items",
        "googleproductcategory|imagelink",
        {"item": "id", "categories": "categories category producttype googleproductcategory"},
    ),
    "Amazon's orders": Source(
        "ratings",
        "amazonorderid|quantitypurchased",
        {"item": "sku", "order": "amazonorderid", "value": "itemprice"},
    ),
    "Etsy's orders": Source("ratings", "datepaid", {"item": "listingid"}),
    "Olist's orders": Source("ratings", "customeruniqueid", {"user": "customeruniqueid"}),
    "Google Analytics 4": Source(
        "ratings",
        "userpseudoid",
        {"user": "userid userpseudoid", "item": "itemid itemsitemid itemname"},
        nothing=dict.fromkeys(("user", "item", "order"), "(not set)"),
        has_other_events=True,
    ),
    "Gorse's feedback": Source("ratings", "feedbacktype", has_money=False),
    "Gorse's items": Source("items", "ishidden", {"description": "description comment"}),
    "RecBole's items": Source("items", ".+:token_seq", {"categories": "categories class"}),
    "Amazon Personalize's items": Source("items", "categoryl1", {"categories": "categoryl1"}),
    "Goodreads' shelves": Source(
        "ratings",
        "isreviewed|exclusiveshelf|readat",
        {"item": "bookid", "timestamp": "dateadded"},
        nothing={"rating": "0"},
    ),
    "Book-Crossing": Source("ratings", "Book-Rating", nothing={"rating": "0"}),
    "Goodreads' books": Source("items", "exclusiveshelf|bestbookid|textreviewscount", {"item": "bookid"}),
}

GENRES = (
    "Action Adventure Animation Children's Comedy Crime Documentary Drama Fantasy Film-Noir Horror Musical"
    " Mystery Romance Sci-Fi Thriller War Western"
)
# The columns of the MovieLens files that have no header, by kind, separator and width. `-` is not read.
HEADERLESS = {
    ("items", "|", 24): f"item title release_date video_release_date url - {GENRES}",
    ("users", "|", 5): "user age gender occupation zip",
    ("users", "::", 5): "user gender age occupation zip",
}
# What their cells must look like.
HEADERLESS_CELLS = {"gender": "^[MF]$", "age": r"^\d+$"} | dict.fromkeys(GENRES.split(), "^[01]$")
# The Netflix Prize gives a film's id on a line of its own, and below it the rows that lack it.
SECTIONS = re.compile(r"\d+:\r?\n\d+,\d,\d{4}-")
SECTION_HEADER = "item,user,rating,date"
# The members of the MovieLens archives, so that these import as they are downloaded.
ARCHIVE_MEMBERS = {
    "ratings": {"u.data"},
    "items": {"u.item", "movies.dat", "movies.csv"},
    "users": {"u.user"},
}


def source_of(kind: Kind, headers: list[str]) -> Source:
    names = {*headers, *map(simplify, headers)}
    fitting = (
        source
        for source in SOURCES.values()
        if source.kind == kind and any(re.fullmatch(source.mark, name) for name in names)
    )
    return next(fitting, Source(kind, ""))
