"""The files of shops and of other recommenders need no option. The rows are made up."""

import json
from datetime import UTC, datetime

import pytest

from app.errors import Invalid

AT = {"timestamp": datetime(2024, 1, 31, 15, 4, tzinfo=UTC)}
BOUGHT = AT | {"event": "purchase"}

FEEDBACK = {
    "Shopify": (
        "Name,Email,Paid at,Total,Created at,Lineitem quantity,Lineitem name,Lineitem price,Lineitem sku,Id\n"
        "#1001,a@example.org,2024-02-01 09:00:00 -0500,22,2024-01-31 10:04:00 -0500,2,Mug,9.00,M-1,77\n"
        "#1001,,,,,1,Gift wrap,4.00,,\n",
        [
            BOUGHT | {"user": "a@example.org", "item": "M-1", "order": "#1001", "quantity": 2, "value": 18},
            BOUGHT
            | {"user": "a@example.org", "item": "Gift wrap", "order": "#1001", "quantity": 1, "value": 4},
        ],
    ),
    "Shopify as JSON": (
        json.dumps(
            {
                "orders": [
                    {
                        "id": 5,
                        "created_at": "2024-01-31T15:04:00Z",
                        "customer": {"id": 7},
                        "line_items": [
                            {"id": 9, "sku": "M-1", "product_id": 3, "quantity": 2, "price": "9.00"}
                        ],
                    }
                ]
            }
        ),
        [BOUGHT | {"user": "7", "item": "M-1", "order": "5", "quantity": 2, "value": 18}],
    ),
    "WooCommerce": (
        "order_id,product_id,variation_id,customer_id,date_created,product_qty,product_net_revenue\n"
        "50,3,0,0,2024-01-31 15:04:00,2,18\n",
        [BOUGHT | {"item": "3", "order": "50", "quantity": 2, "value": 18}],
    ),
    "WooCommerce's order export": (
        "Order Number,Order Date,Email (Billing),SKU,Item #,Item Name,Quantity (- Refund),Item Cost\n"
        "51,2024-01-31 15:04,a@example.org,M-1,1,Mug,2,9\n",
        [BOUGHT | {"user": "a@example.org", "item": "M-1", "order": "51", "quantity": 2, "value": 18}],
    ),
    "Amazon's orders": (
        "amazon-order-id,purchase-date,buyer-email,sku,asin,quantity-purchased,item-price\n"
        "1-2,2024-01-31T15:04:00+00:00,a@example.org,M-1,B0,2,18.00\n",
        [BOUGHT | {"user": "a@example.org", "item": "M-1", "order": "1-2", "quantity": 2, "value": 18}],
    ),
    "Google Analytics 4": (
        "event_date,event_timestamp,event_name,user_id,user_pseudo_id,item_id,item_name,price\n"
        "20240131,1706713440000000,page_view,,11.20,(not set),(not set),\n"
        "20240131,1706713440000000,view_item,,11.20,M-1,Mug,9\n"
        "20240131,1706713440000000,add_to_cart,7,11.20,M-1,Mug,9\n",
        [
            AT | {"user": "11.20", "item": "M-1", "event": "view_item"},
            AT | {"user": "7", "item": "M-1", "event": "add_to_cart"},
        ],
    ),
    "Google Analytics 4 as JSON": (
        "".join(
            json.dumps(
                {"event_timestamp": "1706713440000000", "event_name": name, "user_pseudo_id": "1.2"} | own
            )
            + "\n"
            for name, own in {
                "page_view": {"event_params": [{"key": "a"}], "items": []},
                "purchase": {
                    "ecommerce": {"transaction_id": "T"},
                    "items": [{"item_id": "A"}, {"item_id": "B"}],
                },
            }.items()
        ),
        [BOUGHT | {"user": "1.2", "item": item, "order": "T"} for item in "AB"],
    ),
    "Amazon Personalize": (
        "USER_ID,ITEM_ID,TIMESTAMP,EVENT_TYPE,EVENT_VALUE\n1,2,1706713440,Rating,4\n1,3,1706713440,watch,0.7\n",
        [AT | {"user": "1", "item": "2", "rating": 4}, AT | {"user": "1", "item": "3", "event": "watch"}],
    ),
    "Gorse": (
        '{"FeedbackType":"like","UserId":"1","ItemId":"2","Value":1,"Timestamp":"2024-01-31T15:04:00Z"}',
        [AT | {"user": "1", "item": "2", "event": "like"}],
    ),
    "RecBole": (
        "user_id:token\titem_id:token\trating:float\ttimestamp:float\n1\t2\t4\t1706713440\n",
        [AT | {"user": "1", "item": "2", "rating": 4}],
    ),
    "Amazon reviews": (
        '{"reviewerID": "A1", "asin": "001", "reviewerName": "x", "helpful": [0, 0], "overall": 5.0,'
        ' "unixReviewTime": 1706713440, "reviewTime": "01 31, 2024"}',
        [AT | {"user": "A1", "item": "001", "rating": 5}],
    ),
    "Goodreads": (
        "user_id,book_id,is_read,rating,is_reviewed\n0,9,1,5,0\n0,8,0,0,0\n",
        [{"user": "0", "item": "9", "rating": 5}, {"user": "0", "item": "8", "event": "interaction"}],
    ),
    "Book-Crossing": (
        '"User-ID";"ISBN";"Book-Rating"\n"1";"01X";"0"\n"1";"02";"5"\n',
        [{"user": "1", "item": "01X", "event": "interaction"}, {"user": "1", "item": "02", "rating": 5}],
    ),
    "Olist": (
        "order_id,customer_id,customer_unique_id,order_purchase_timestamp,order_approved_at,product_id\n"
        "o1,c1,u1,2024-01-31 15:04:00,2024-02-01 09:00:00,p1\n",
        [BOUGHT | {"user": "u1", "item": "p1", "order": "o1"}],
    ),
    "Magento": (
        "increment_id,status,customer_id,sku,qty_ordered\n001,complete,7,M-1,2.0000\n002,canceled,,M-1,1.0000\n",
        [
            {"user": "7", "item": "M-1", "event": "purchase", "order": "001", "quantity": 2},
            {"item": "M-1", "event": "purchase", "order": "002", "quantity": 0},
        ],
    ),
    "RetailRocket": (
        "timestamp,visitorid,event,itemid,transactionid\n"
        "1706713440000,1,view,2,\n1706713440000,1,transaction,2,4\n",
        [
            AT | {"user": "1", "item": "2", "event": "view"},
            AT | {"user": "1", "item": "2", "event": "transaction", "order": "4"},
        ],
    ),
}

SHOPIFY = """Handle,Title,Body (HTML),Type,Tags,Option1 Value,Variant SKU,Variant Qty,Variant Price,Image Src
mug,Mug,Holds tea,Cups,"red, big",Small,M-1,4,12,a.jpg
mug,,,,,Large,M-2,0,9,b.jpg
mug,,,,,,,,,c.jpg
"""
MUG = {"title": "Mug", "description": "Holds tea", "categories": ["Cups"]}

ITEMS = {
    "Shopify": (
        SHOPIFY,
        MUG | {"item": "mug"},
        {
            "tags": ["red", "big"],
            "option1_value": ["Small", "Large"],
            "variant_sku": ["M-1", "M-2"],
            "variant_qty": 4,
            "variant_price": 9,
            "image_src": "a.jpg",
        },
    ),
    "a handle alone": (
        "Handle,Title,Product Category,Stock\nmug,Blue mug,Home,4\nmug,,,0\n",
        {"item": "mug", "title": "Blue mug", "categories": ["Home"]},
        {"stock": 4},
    ),
    "WooCommerce": (
        "ID,SKU,Name,Description,In stock?,Regular price,Categories\n4,M-1,Mug,Holds tea,1,9,Cups\n",
        MUG | {"item": "4"},
        {"sku": "M-1", "in_stock": 1, "regular_price": 9},
    ),
    "Google Merchant": (
        "id\ttitle\tdescription\timage_link\tprice\tproduct_type\n"
        "p1\tMug\tHolds tea\ta.jpg\t9.00 EUR\tCups\n",
        MUG | {"item": "p1"},
        {"image_link": "a.jpg", "price": 9},
    ),
    "H&M": (
        "article_id,prod_name,product_type_name,detail_desc,product_code\n0108,Mug,Cups,Holds tea,01\n",
        MUG | {"item": "0108"},
        {"product_code": "01"},
    ),
    "Gorse": (
        "ItemId,IsHidden,Categories,Labels,Comment\n1,true,Cups,a|b,Holds tea\n",
        {"item": "1", "hidden": True, "categories": ["Cups"], "description": "Holds tea"},
        {"labels": ["a", "b"]},
    ),
    "RecBole": (
        "item_id:token\tmovie_title:token_seq\trelease_year:token\tclass:token_seq\n"
        "1\tA Film\t1995\tWar Drama\n",
        {"item": "1", "title": "A Film", "categories": ["War", "Drama"]},
        {"release_year": 1995},
    ),
    "Amazon's products": (
        "{'asin': '01', 'title': 'Mug', 'description': ['Holds tea'], 'categories': [['Cups'], ['Cups']],"
        " 'salesRank': {'Home': 3}, 'price': '$9.00'}\n",
        MUG | {"item": "01"},
        {"price": 9},
    ),
}


@pytest.mark.parametrize("source", FEEDBACK)
def test_feedback(read, source):
    content, expected = FEEDBACK[source]
    assert read(content) == expected


@pytest.mark.parametrize("source", ITEMS)
def test_items(read, source):
    content, fields, attributes = ITEMS[source]
    assert read(content, "items") == [fields | {"attributes": attributes}]


def test_shopifys_variants_may_be_the_items(read):
    small, large = read(SHOPIFY, "items", item_column="Variant SKU")
    assert small.items() >= (MUG | {"item": "M-1"}).items()
    assert large.items() >= (MUG | {"item": "M-2"}).items()
    assert (large["attributes"]["variant_price"], large["attributes"]["tags"]) == (9, ["red", "big"])


def test_rows_with_one_id_are_told_apart(check):
    summary = check("sku,title,stock\n1,Pen,\n1,Pen,\n1,,4\n1,,0\n", "items")
    assert (summary.items, summary.merged, summary.conflicting) == (1, 1, 1)
    assert "'1' has several values for 'stock'" in summary.files[0].notes[0]


@pytest.mark.parametrize("kind", ["items", "users"])
@pytest.mark.parametrize(
    "content",
    [
        "userId,movieId,rating,timestamp\n1,1,4,964982703\n1,3,4,964981247\n",
        "user,item\nann,pen\n",
        "InvoiceNo,StockCode,Description,Quantity,CustomerID\n1,A,Mug,6,7\n",
        "196\t242\t3\t881250949\n186\t302\t3\t891717742\n",
        "u1,pen\nu1,ink\nu2,pen\nu2,mug\n",
    ],
)
def test_feedback_is_refused_as_another_kind(check, content, kind):
    with pytest.raises(Invalid, match="looks like a file of ratings"):
        check(content, kind)


def test_an_order_export_gives_its_titles_and_nothing_of_its_customers(read):
    orders = "InvoiceNo,StockCode,Description,Quantity,CustomerID\n1,A,Mug,2,7\n2,A,Mug,1,8\n"
    with pytest.raises(Invalid, match="--title-column"):
        read(orders, "items")
    first = read(orders, "items", title_column="Description")[0]
    assert (first["item"], first["title"], first.get("attributes") or {}) == ("A", "Mug", {})


def test_items_are_refused_as_feedback_but_may_name_a_seller(check):
    with pytest.raises(Invalid, match="looks like a file of items"):
        check("movieId,title,genres\n1,Up,Drama\n")
    assert check("item,title,user_id,rating\n1,Mug,7,4.5\n2,Pen,7,4\n", "items").items == 2
