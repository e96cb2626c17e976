"""One table, saved in many ways, reads the same."""

import csv
import gzip
import io
import json
import random
from datetime import UTC, datetime

import pandas as pd
import pytest

from app.errors import Invalid, TooLarge
from app.ingest import limits
from app.ingest.reading import read_feedback
from tests.support.files import archive, parquet, workbook

CLEAN = "user,item,rating,date\n007,Café,4.5,2024-01-31\nNA,123,3,2024-03-02\n"
DAYS = [datetime(2024, 1, 31, tzinfo=UTC), datetime(2024, 3, 2, tzinfo=UTC)]
ROWS = [
    {"user": "007", "item": "Café", "rating": 4.5, "timestamp": DAYS[0]},
    {"user": "NA", "item": "123", "rating": 3.0, "timestamp": DAYS[1]},
]
BODY = CLEAN.partition("\n")[2]
CELLS = [
    ["User ID", "SKU", "Stars", "Date"],
    ["007", "Café", 4.5, datetime(2024, 1, 31)],
    ["NA", 123.0, 3, datetime(2024, 3, 2)],
]
OBJECTS = [json.dumps(row, default=datetime.isoformat) for row in ROWS]

SAVED = {
    **{f"separated by {each!r}": CLEAN.replace(",", each) for each in (",", ";", "\t", "|", "::", " ", ", ")},
    **{f"bare, by {each!r}": BODY.replace(",", each) for each in (",", ";", "\t", "|", "::", "   ")},
    **{
        f"lines end in {each!r}": CLEAN.replace("\n", each)
        for each in ("\r\n", "\r", ",\n", "\n\n", "\n,,,\n")
    },
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "cp1252")},
    "utf-16, big end first": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "no last line end": CLEAN.rstrip(),
    "decimal comma": CLEAN.replace(",", ";").replace("4.5", "4,5"),
    "bare decimal comma": BODY.replace(",", ";").replace("4.5", "4,5").replace(";3;", ";3,0;"),
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "spaces around quotes": CLEAN.replace("Café", ' "Café" '),
    "title": "Ratings by user and item\n\n" + CLEAN,
    "padded details": "Report,,,\nUser,admin,,\n,,,\n" + CLEAN,
    "title, no header": "Ratings\n" + BODY,
    "Excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "other names": "CUSTOMER_ID,movieId,Rating (1-5),created_at\n" + BODY,
    "a data frame's index": ",user,item,rating,date\n0,007,Café,4.5,2024-01-31\n1,NA,123,3,2024-03-02\n",
    "joined with cat": CLEAN.replace("\nNA", "\nuser,item,rating,date\nNA"),
    "gzip": gzip.compress(CLEAN.encode()),
    "zip": archive({"set/README": "About", "set/ratings.csv": CLEAN, "set/movies.csv": "item\n1\n"}),
    "Excel": workbook(Notes=[["About"]], Data=[["Title"], [], *CELLS]),
    "Parquet": parquet(
        user=["007", "NA"],
        item=pd.Categorical(["Café", "123"]),
        rating=[4.5, 3],
        date=pd.DatetimeIndex(DAYS).tz_convert("Asia/Tokyo"),
    ),
    "JSON": json.dumps(ROWS, default=str, indent=2),
    "JSON as the API takes it": json.dumps({"ratings": ROWS}, default=str),
    "JSON Lines": "\r\n\r\n".join(OBJECTS).replace('"123"', "123"),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_gives_the_same_rows(read, name):
    assert read(SAVED[name]) == ROWS


REFUSED = {
    "it is empty": "",
    "empty": " \n,,\n",
    "line 3: the rating is not a number \\('#N/A'\\)": "user,item,rating\na,b,1\na,c,#N/A\n",
    "row 2: the rating is not a number": workbook(Data=[["user", "item", "rating"], ["a", "b", "#N/A"]]),
    "line 3: the row has too few": "user,item,rating\na,b,1\na,c",
    "line 2: the row has too many": "user,item,rating\na,b,4,5\n",
    "line 2: a quotation mark": 'user,item\na,"b\nc,d\n',
    "line 2: the item is refused": "user,item\na,..\n",
    "line 2: the user is empty": "user,item\n\\N,b\n",
    "line 2: the rating is outside": "user,item,rating\na,b,2e9\n",
    "line 2: a spreadsheet has rounded": "user,item\na,9.78031E+12\n",
    "row 2: a spreadsheet has rounded": workbook(Data=[["user", "item"], ["a", 1234567890123456789]]),
    "line 4: the last row holds totals": "user,item,rating\n1,2,3\n2,2,3\nTotal,4,6\n",
    "line 2: the row is not a valid JSON": OBJECTS[0] + "\n{oops\n",
    "line 1 is not valid JSON": "// ratings\n" + OBJECTS[0],
    "line 1: the item is neither": '{"user": "a", "item": 1.5}',
    "--sheet": workbook(One=CELLS, Two=CELLS),
    "archive is damaged": gzip.compress(CLEAN.encode())[:-12],
    "Parquet file is damaged": SAVED["Parquet"][:-20],
    "--encoding": CLEAN.replace("é", "e").encode("utf-16-le"),
    "a PDF file": b"%PDF-1.7",
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_its_cause(check, cause):
    with pytest.raises(Invalid, match=cause):
        check(REFUSED[cause])


def test_options_settle_what_cannot_be_told(read):
    assert read(workbook(One=[["a", "b"], [1, 2]], Two=CELLS), sheet="two") == ROWS
    assert read(CLEAN.replace(",", "^"), separator="^") == ROWS
    assert read("user,item\nа,чай\n".encode("cp1251"), encoding="cp1251")[0]["item"] == "чай"  # noqa: RUF001


def test_the_first_accent_may_come_late(saved):
    rows = "".join(f"{n},plain\n" for n in range(20_000))
    assert read_feedback(saved(f"user,item\n{rows}1,Café\n".encode("cp1252")))["item"].iloc[-1] == "Café"


def test_a_json_key_may_first_appear_late(saved, small_blocks):
    lines = '{"user": 1, "item": 2}\n' * 30 + '{"user": 1, "item": 3, "rating": 4}\n'
    assert read_feedback(saved(lines))["rating"].iloc[-1] == 4


@pytest.mark.parametrize(
    ("ids", "expected"),
    [(["7.0", "12.0"], ["7", "12"]), (["1.0", "1.1"], ["1.0", "1.1"]), (["007", "7"],) * 2],
)
def test_a_point_leaves_an_id_only_among_whole_numbers(read, ids, expected):
    assert [row["item"] for row in read("user,item\n" + "".join(f"a,{id_}\n" for id_ in ids))] == expected


def test_a_data_frames_float_ids_are_whole_numbers(read):
    assert read(parquet(user=[12345678901.0], item=[7.0]))[0]["user"] == "12345678901"


@pytest.mark.parametrize("separator", ["::", "\t", "|"])
def test_a_stray_quote_in_a_title_swallows_nothing(read, separator):
    titles = ['"Big" Tom (1999)', '"Unclosed', "'Til Dawn", '12" Single']
    content = "".join(f"{n}{separator}{title}\n" for n, title in enumerate(titles))
    assert [row["title"] for row in read(content, "items")] == titles


@pytest.mark.parametrize("seed", range(6))
def test_rows_and_line_numbers_survive_any_block_boundary(check, small_blocks, seed):
    rng = random.Random(seed)
    file, bad_lines = io.StringIO(newline=""), []
    writer = csv.writer(file, lineterminator=rng.choice(["\n", "\r\n"]))
    writer.writerow(["user", "item", "rating", "review"])
    for number in range(60):
        if is_bad := number > 20 and rng.random() < 0.2:
            bad_lines.append(len(file.getvalue().splitlines()) + 1)
        review = "".join(rng.choices(["a", ",", '"', "é", "\n" * (seed % 2)], k=rng.randrange(12)))
        writer.writerow([number, f'a,"{number}"', "bad" if is_bad else 3, review])
    summary = check(file.getvalue(), skip_bad_rows=True)
    assert (summary.rows, summary.items, summary.skipped) == (60, 60 - len(bad_lines), len(bad_lines))
    assert summary.reasons[0].first == f"file, line {bad_lines[0]}"
    assert summary.files[0].first_rows[1]["item"] == 'a,"1"'


def test_a_file_whose_rows_are_all_bad_fails_even_when_skipping(check):
    with pytest.raises(Invalid, match="every row is bad"):
        check("user,item,rating\na,b,x\n", skip_bad_rows=True)


PAST_A_LIMIT = {
    "a long line": lambda: "user,item\na," + "b" * 2 * limits.LINE_CHARACTERS,
    "a long line among others": lambda: (
        "user,item\n" + "a,b\n" * 20_000 + "b" * (limits.LINE_CHARACTERS + 1) + "\n"
    ),
    "columns": lambda: "user,item" + ",x" * limits.COLUMNS + "\n",
    "a far cell": lambda: workbook(Data=[["user", "item"], {"XFD": 1}]),
    "gzip": lambda: gzip.compress(b"a,b\n" * limits.MB, 1),
    "zip": lambda: archive({"ratings.csv": b"a,b\n" * limits.MB}),
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_a_file_past_a_limit_is_refused(check, monkeypatch, name):
    monkeypatch.setattr(limits, "FILE_BYTES", 3 * limits.MB)
    with pytest.raises(TooLarge, match="limit"):
        check(PAST_A_LIMIT[name]())


def test_a_file_that_shrank_like_no_table_is_refused_early(check, monkeypatch):
    monkeypatch.setattr(limits, "EXPANSION_FROM_BYTES", limits.MB)
    with pytest.raises(TooLarge, match="200 times"):
        check(gzip.compress(b"a,b\n" * 2 * limits.MB))
