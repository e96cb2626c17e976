"""Files that break a format's rules, or are no table at all."""

import decimal
import io
import json
import random
import uuid

import pyarrow as pa
import pyarrow.parquet
import pytest

from app.errors import Invalid
from app.ingest.options import ImportOptions, as_parameters
from app.ingest.reading import Reader
from tests.support.files import archive, workbook


def arrow_parquet(**columns):
    pyarrow.parquet.write_table(pa.table(columns), file := io.BytesIO())
    return file.getvalue()


def titles(rows):
    return [row.get("title") for row in rows]


def test_words_in_a_header_do_not_make_spaces_the_separator(read):
    content = "Handle,Title,Variant Price,Google Product Category,Variant Tax Code\nmug,Mug,9,,\n"
    assert read(content, "items") == [{"item": "mug", "title": "Mug", "attributes": {"variant_price": 9}}]


def test_two_stray_quotes_do_not_swallow_the_rows_between_them(read):
    expected = ['"Open quote', "Pen", 'Ruler 12"', "Ink"]
    content = "id\ttitle\n" + "".join(f"p{n}\t{title}\n" for n, title in enumerate(expected))
    assert titles(read(content, "items")) == expected
    with pytest.raises(Invalid, match="line 2: a quotation mark"):
        read(content.replace("\t", ","), "items")
    assert titles(read('id,title\n1,"Blue\nbig, round"\n', "items")) == ["Blue\nbig, round"]
    assert titles(read('id\ttitle\n1\t"Blue\nmug"\n', "items")) == ["Blue\nmug"]


@pytest.mark.parametrize("separator", ",;\t")
def test_a_backslash_may_escape_a_quote(read, separator):
    content = 'id,title\n1,"The \\"Blue\\" Door"\n2,"Ruler 12\\""\n3,"C:\\"\n'.replace(",", separator)
    assert titles(read(content, "items")) == ['The "Blue" Door', 'Ruler 12"', "C:\\"]


def test_an_id_may_be_wrapped_in_a_formula(check):
    summary = check('ISBN,Title\n"=""0000000019""",First\n"=""""",Second\n', "items", skip_bad_rows=True)
    assert summary.files[0].first_rows == [{"item": "0000000019", "title": "First"}]
    assert summary.reasons[0].reason == "the item is empty"


def test_an_apostrophe_may_keep_digits_as_text(read):
    assert read("sku,title\n'00123,'71\n", "items") == [{"item": "00123", "title": "'71"}]


def test_ratings_below_their_items_id(check, small_blocks):
    summary = check("7:\n" + "".join(f"{n},5,2005-03-14\n" for n in range(30)) + "8:\n1,3,2005-04-15\n")
    assert (summary.ratings, summary.users, summary.items) == (31, 30, 2)
    assert summary.files[0].first_rows[1].items() >= {"user": "1", "item": "7", "rating": 5}.items()


@pytest.mark.parametrize(
    "content", ["7:\n1001,2005-03-14,5\n1002,2005-04-15,3\n", "user,item,rating\n1,2,x\n1,3,y\n1,4,5"]
)
def test_skipping_is_not_advised_where_the_file_is_likely_misread(check, content):
    with pytest.raises(Invalid) as refusal:
        check(content)
    assert "skip" not in str(refusal.value)


@pytest.mark.parametrize("plain_rows", [0, 300])
@pytest.mark.parametrize(
    ("encoding", "title"),
    [
        ("cp1251", "Кружка синяя"),
        ("cp1250", "Kubek żółty i świeca"),
        ("cp1250", "Příliš žluťoučký kůň"),
        ("cp1253", "Κούπα μπλε"),
        ("cp932", "青いポットとマグカップ"),
        ("cp932", "青いマグカップ"),
        ("cp1252", "Crème brûlée"),
        *(("cp1252", title) for title in ("naïve", "Piña", "Piña colada", "Crêpe pan", "modalità", "12½ oz")),
        ("cp1252", "Mug for £2.50"),
        ("utf-8", "Mug for £2.50"),
        ("utf-16", "Кружка"),
    ],
)
def test_the_encoding_is_found(read, encoding, title, plain_rows):
    content = f"id,title\np,{title}\n" + "".join(f"{n},Plain mug\n" for n in range(plain_rows))
    assert read(content.encode(encoding), "items")[0]["title"] == title


@pytest.mark.parametrize("title", ["Świeca", "Książka", "Nóż", "Hrnek červený", "Żółta łódź"])
def test_an_encoding_in_doubt_is_asked_for(read, title):
    with pytest.raises(Invalid, match=r"could be \S+ or .*--encoding"):
        read(f"id,title\np,{title}\n".encode("cp1250"), "items")


def test_parquets_uuids_decimals_and_bytes_are_text(read):
    key = uuid.UUID(int=2**127 + 5)
    keys = pa.array([key.bytes] * 3, pa.uuid())
    numbers = pa.array(map(decimal.Decimal, ("123", "100", "0")), pa.decimal128(38, 9))
    rows = read(arrow_parquet(user=keys, item=numbers, trace=keys, blob=[b"\xff"] * 3))
    assert [(row["user"], row["item"]) for row in rows] == [(str(key), n) for n in ("123", "100", "0")]
    [item, *_] = read(arrow_parquet(item=numbers, maker=keys, price=numbers), "items")
    assert item == {"item": "123", "attributes": {"maker": str(key), "price": 123}}


def test_a_formula_without_a_saved_value_is_no_empty_cell(read):
    with pytest.raises(Invalid, match=r"row 3: the rating is not a number \('#UNCALCULATED"):
        read(workbook(S=[["user", "item", "rating"], ["a", "b", 4], ["a", "c", "=C2+1"]]))
    assert read(workbook(S=[["user", "item", "rating", "twice"], ["a", "b", 4, "=C2*2"]]))[0]["rating"] == 4


NO_TABLES = {
    "picture": b"\x89PNG\r\n\x1a\n" + random.Random(0).randbytes(500),
    "unknown bytes": random.Random(0).randbytes(500),
    "Word": archive({"[Content_Types].xml": "<a/>", "word/document.xml": "<a/>"}),
    "old Word": b"\xd0\xcf\x11\xe0" + bytes(500) + "WordDocument".encode("utf-16-le"),
    "Writer": archive({"mimetype": "application/vnd.oasis.opendocument.text", "content.xml": "<a/>"}),
    "letter": "Dear customer,\n\nThanks for your order of this product, now sent.\n\nYours,\nAnn\n",
    "one line": "Please find the user and item ratings attached, as we agreed.",
    "wrapped": "We are glad to say that the parcel\nwith your new lamp and the two mugs\nis on its way\n",
    "web page": "<!DOCTYPE html>\n<html><body><p>Sign in, please</p></body></html>",
    "empty": "",
}


@pytest.mark.parametrize("kind", ["ratings", "items"])
@pytest.mark.parametrize("name", NO_TABLES)
def test_what_is_no_table_is_called_that(check, name, kind):
    with pytest.raises(Invalid, match=r"this is not a table: .*CSV") as refusal:
        check(NO_TABLES[name], kind)
    assert "--" not in str(refusal.value)


@pytest.mark.parametrize(
    "content", ["user,item,rating\n", "[]", json.dumps({"ratings": []}), arrow_parquet(user=[], item=[])]
)
def test_a_table_without_rows_is_nothing_to_do(check, content):
    assert check(content).rows == 0


def test_so_is_an_empty_file_that_is_named_as_json_lines(tmp_path):
    (path := tmp_path / "items.jsonl").touch()
    assert list(Reader("items", ImportOptions()).read(path)) == []


def test_a_message_can_name_parameters_in_place_of_flags():
    message = (
        "Pass --header or --no-header, --decimal comma, or --item-column. It has ' --other' and 'a--grid'."
    )
    assert as_parameters(message) == (
        "Pass header=true or header=false, decimal=comma, or item_column. It has ' --other' and 'a--grid'."
    )


def test_cells_of_very_many_lines_are_not_taken_for_running_text(read):
    cell = "This is a line, one of many.\n" * 500
    rows = "".join(f'{number},Title,"{cell}"\n' for number in range(3))
    assert [row["item"] for row in read(f"item,title,description\n{rows}", "items")] == ["0", "1", "2"]
