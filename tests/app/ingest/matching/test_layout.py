"""Which column means what."""

import pytest

from app.errors import Invalid
from tests.support.files import archive, workbook


def uses(summary):
    return [column.field for column in summary.files[0].columns]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            "order_id,product_name,product_id,customer,amount\n1,Pen,2,3,4",
            ["order", None, "item", "user", "value"],
        ),
        ("user_id,wine_id,paid\n1,2,3", ["user", "item", None]),
        ("visitorid,event,itemid,timestamp\n1,view,2,1433221332117", ["user", "event", "item", "timestamp"]),
        ("user,item,score,rating\n1,2,3,4", ["user", "item", None, "rating"]),
        ("1,2,2024-01-31", ["user", "item", "timestamp"]),
        ("1,2,881250949,5", ["user", "item", "timestamp", "rating"]),
        ("1 2 3,5\n1 3 4,5", ["user", "item", "rating"]),
        ("ann,Toy Story,5\nbob,The Fly,4", ["user", "item", "rating"]),
        ("ann,pen\nann,ink", ["user", "item"]),
    ],
)
def test_columns_are_found(check, content, expected):
    assert uses(check(content)) == expected


@pytest.mark.parametrize(
    ("content", "option"),
    [
        ("user,sku,product_id\n1,2,3", "item_column"),
        ("user,amount\n1,2", "item_column"),
        ("user,10,11\nann,4,5", "item_column"),
        ("who,what,how\n1,2,3", "user_column"),
        ("user,item,stars,score\n1,2,3,4", "rating_column"),
        ("2024-01-31,1,2", "user_column"),
        ("wer,was\nann,pen\nbob,ink", "header"),
    ],
)
def test_a_doubt_names_the_option_that_settles_it(check, content, option):
    with pytest.raises(Invalid, match="--" + option.replace("_", "-")) as refusal:
        check(content)
    assert refusal.value.field == option


def test_an_unknown_column_is_never_the_rating(read):
    content = "user,item,amount\na,b,4\n"
    assert read(content, event="purchase") == [{"user": "a", "item": "b", "event": "purchase"}]
    assert read(content, rating_column="Amount") == [{"user": "a", "item": "b", "rating": 4}]


def test_columns_can_be_numbered_or_turned_off(check):
    with pytest.raises(Invalid, match="what column 4 is"):
        check("1,2,3,4")
    assert uses(check("1,2,3,4", user_column="2", rating_column="4")) == ["item", "user", None, "rating"]
    assert check("user,item,score\n1,2,3", rating_column="none").events == 1
    assert check("who,what\n1,2\n", user_column="1", item_column="2").rows == 1
    with pytest.raises(Invalid, match="names no column"):
        check("user,item\n1,2", rating_column="3")


def test_a_nameless_column_that_fills_up_late_is_not_dropped(check, small_blocks):
    with pytest.raises(Invalid, match="what column 3 is"):
        check("1,2,\n" * 100 + "1,3,5\n")


def test_a_grid_gives_a_row_for_each_filled_cell(read):
    expected = [
        {"user": "ann", "item": "10", "rating": 4},
        {"user": "bob", "item": "10", "rating": 0},
        {"user": "bob", "item": "Up", "rating": 2.5},
    ]
    assert read("Film night\n;10;Up;Total\nann;4;-;4\nbob;0;2,5;2,5\n", grid=True) == expected
    assert read(workbook(S=[["Name", 10, "Up"], ["ann", 4], ["bob", 0, 2.5]]), grid=True) == expected
    assert read("movie,ann,bob\n10,4,0\nUp,,2.5\n", grid=True) == expected
    with pytest.raises(Invalid, match="leave out --grid"):
        read("user,item,rating\n1,2,3\n", grid=True)


def test_movielens_layouts(read):
    flags = "|".join("0100010000000000000")
    download = archive(
        {
            "ml/u.data": "1\t2\t3\t881250949\n",
            "ml/u.item": f"2|Été (1995)|01-Jan-1995||http://example.org/2|{flags}\n".encode("latin-1"),
            "ml/u.user": "1|30|F|pilot|01234\n",
        }
    )
    assert read(download)[0]["rating"] == 3
    [item] = read(download, "items")
    assert (item["title"], item["categories"]) == ("Été (1995)", ["Action", "Comedy"])
    assert read(download, "users")[0]["attributes"] == {
        "age": 30,
        "gender": "F",
        "occupation": "pilot",
        "zip": "01234",
    }
    assert read("1::F::25::10::01234\n", "users")[0]["attributes"]["age"] == 25
    assert read("01::A, The: B (1995)::Drama|War\n02::C (1996)::\n", "items") == [
        {"item": "01", "title": "A, The: B (1995)", "categories": ["Drama", "War"]},
        {"item": "02", "title": "C (1996)"},
    ]
    assert read("movieId,title,genres\n1,A,(no genres listed)\n", "items") == [{"item": "1", "title": "A"}]


def test_edges(read):
    assert read("1 2\n", "trust") == [{"source": "1", "target": "2", "weight": 1}]
    assert read("to,from,weight\na,b,0.5\n", "links") == [{"source": "b", "target": "a", "weight": 0.5}]
    with pytest.raises(Invalid, match="line 1: the weight is outside"):
        read("1,2,-1\n", "trust")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["9", "100", "n/a"], [9, 100, None]),
        (["1.234,5", "1 000", "2.500"], [1234.5, 1000, 2500]),
        (["$1,234.50", "-$3"], [1234.5, -3]),
        (["\uff19\uff0e\uff15", "3"], [9.5, 3]),
        (["9.00 EUR", "100.50 EUR"], [9, 100.5]),
        (["9 EUR", "9 USD"], ["9 EUR", "9 USD"]),
        (["38", "40", "XL"], [38, 40, "XL"]),
        (["01234", "85711"], ["01234", "85711"]),
        (["TRUE", "no", ""], [True, False, None]),
        (["t", "t"], [True, True]),
        (["F", "F"], ["F", "F"]),
        (["NA", "NZ"], ["NA", "NZ"]),
    ],
)
def test_attributes_are_typed_by_their_column(read, cells, expected):
    rows = read("sku;Some Value\n" + "".join(f"{n};{cell}\n" for n, cell in enumerate(cells)), "items")
    values = [row.get("attributes", {}).get("some_value") for row in rows]
    assert values == expected
    assert list(map(type, values)) == list(map(type, expected))


@pytest.mark.parametrize(
    ("name", "cell", "expected"),
    [
        ("category", "Home, Garden", ["Home, Garden"]),
        ("genres", "a, b", ["a", "b"]),
        ("genres", "a, b|c", ["a, b", "c"]),
        ("genres", '["a|b"]', ["a|b"]),
        ("genres", "['a', \"b's\"]", ["a", "b's"]),
        ("genres", '{a,"b c"}', ["a", "b c"]),
    ],
)
def test_categories(read, name, cell, expected):
    assert read(f"item\t{name}\n1\t{cell}\n", "items")[0]["categories"] == expected


def test_items_from_json_keep_their_types(read):
    content = '[{"id": 1, "name": 1984, "price": "9.5", "tags": ["a"], "attributes": {"code": "7"}}]'
    attributes = {"code": "7", "price": 9.5, "tags": ["a"]}
    assert read(content, "items") == [{"item": "1", "title": "1984", "attributes": attributes}]


@pytest.mark.parametrize("field", ["hidden", "importance", "attributes"])
def test_a_bad_field_names_its_line(check, field):
    with pytest.raises(Invalid, match=f"line 3: the {field}"):
        check(f"item,{field}\n1,\n2,maybe\n", "items")


@pytest.mark.parametrize("content", ["film,u1,u2,u1\nNorth,5,3,1\n", "user,a,b\nu1,5,3\nu1,1,\n"])
def test_a_grid_names_each_row_and_column_once(read, content):
    with pytest.raises(Invalid, match="named 'u1'"):
        read(content, grid=True)


@pytest.mark.parametrize(("corner", "column"), [("", "1"), ("Streifen", "Streifen")])
def test_an_option_turns_a_grid_around(read, corner, column):
    rows = read(f"{corner},ann,bob\nUp,5,\n", grid=True, item_column=column)
    assert rows == [{"user": "ann", "item": "Up", "rating": 5}]
