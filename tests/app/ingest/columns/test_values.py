"""Times and numbers."""

from datetime import UTC, datetime, timedelta

import pytest

from app.errors import Invalid
from app.ingest.options import ImportOptions
from app.ingest.reading import read_feedback

MOMENT = datetime(2024, 1, 31, 15, 4, tzinfo=UTC)
DAY = datetime(2024, 1, 31, tzinfo=UTC)


def column(name, *cells, separator="\t"):
    return "".join(
        separator.join(row) + "\n" for row in [("user", "item", name), *(("a", "b", c) for c in cells)]
    )


def times(rows):
    return [row.get("timestamp") for row in rows]


@pytest.mark.parametrize(
    "cells",
    [
        ["1706713440", "1706713440000", "1706713440000000"],
        ["1706713440.0", "1.70671344E+09"],
        ["20240131150400"],
        [
            "2024-01-31T17:04:00+02:00",
            "2024-01-31 15:04",
            "2024-01-31T15:04:00.000Z",
            "2024-01-31 10:04:00-05",
        ],
        ["2024/01/31 15:04:00", "2024-01-31 15:04:00 UTC", "2024-01-31 3:04 PM", "2024-01-31 16:04:00 +0100"],
        ["31/01/2024 15:04", "31.01.24 15:04:00", "31-01-2024, 16:04:00 +01:00"],
        ["1/31/2024 3:04 PM", "01/31/24 15:04"],
        ["31 Jan 2024 15:04", "January 31, 2024 3:04:00 PM", "Wed, 31 Jan 2024 15:04:00 GMT"],
        ["2024-01-31 23:04:00 +0800 CST", "2024-01-31 15:04:00 +0000 UTC", "Wed Jan 31 08:04:00 -0700 2024"],
    ],
)
def test_times_as_they_are_written(read, cells):
    assert times(read(column("time", *cells))) == [MOMENT] * len(cells)


def test_one_date_settles_the_order_of_the_others(saved, small_blocks):
    for last, month in (("31/01/2024", 3), ("01/31/2024", 2)):
        table = read_feedback(saved(column("date", *["02/03/2024"] * 50, last)))
        assert datetime.fromtimestamp(table["timestamp"][0], UTC).month == month


@pytest.mark.parametrize(
    ("cells", "settled_by", "expected"),
    [
        (["02/03/2024"], "day-first", datetime(2024, 3, 2, tzinfo=UTC)),
        (["02/03/2024"], "%m/%d/%Y", datetime(2024, 2, 3, tzinfo=UTC)),
        (["31/01/2024", "01/31/2024"], "day-first", DAY),
        (["45322"], "excel", DAY),
        (["45322"], "unix", datetime.fromtimestamp(45322, UTC)),
    ],
)
def test_a_date_in_doubt_is_refused_until_settled(read, cells, settled_by, expected):
    with pytest.raises(Invalid, match="--date-format"):
        read(column("date", *cells))
    assert times(read(column("date", *cells), date_format=settled_by, skip_bad_rows=True)) == [expected]


def test_a_date_and_a_time_in_two_columns_are_joined(read):
    assert times(read("user,item,Date,Time\na,b,2024-01-31,15:04\n")) == [MOMENT]


def test_what_programs_write_for_no_time_is_undated(read):
    cells = "0000-00-00 00:00:00", "0001-01-01 00:00:00 +0000 UTC", "01 31, 2024"
    assert times(read(column("date", *cells))) == [None, None, DAY]


def test_an_empty_time_is_undated_and_counted(check):
    summary = check(column("date", "20240131", ""))
    assert (times(summary.files[0].first_rows), summary.undated) == ([DAY, None], 1)


@pytest.mark.parametrize(
    "cell",
    [
        "now",
        "2024-02-30",
        "15:04",
        "May",
        "2024-01-31 15:04 EST",
        "9" * 400,
        pytest.param(str(datetime.now() + timedelta(3)), id="in three days"),
    ],
)
def test_what_is_no_past_time_is_a_bad_row(check, cell):
    with pytest.raises(Invalid, match="line 3: the time"):
        check(column("date", "2024-01-31", cell))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["0", "-7.82", "+.5", "4.5E+00", "4.125"], [0, -7.82, 0.5, 4.5, 4.125]),
        (["4,5", "4,125", "\N{MINUS SIGN}2"], [4.5, 4.125, -2]),
        (["1,234", "1,234.5"], [1234, 1234.5]),
    ],
)
def test_numbers_as_they_are_written(read, cells, expected):
    assert [row["rating"] for row in read(column("rating", *cells))] == expected


@pytest.mark.parametrize(("cell", "separator", "with_comma"), [("1,234", "\t", 1.234), ("1.234", ";", 1234)])
def test_a_number_in_doubt_is_refused_until_settled(read, cell, separator, with_comma):
    content = column("rating", cell, separator=separator)
    with pytest.raises(Invalid, match="--decimal"):
        read(content)
    assert read(content, decimal="comma")[0]["rating"] == with_comma


def test_feedback_as_a_table(saved):
    content = "user,item,rating,time\na,x,4,100000\nb,y,bad,\na,z,,\n"
    table = read_feedback(saved(content), ImportOptions(skip_bad_rows=True, event="view"))
    assert table.astype(object).fillna("-").to_numpy().tolist() == [
        ["a", "x", 4, 1e5, "-", "-", 1],
        ["a", "z", "-", "-", "view", "-", 1],
    ]
    assert list(table["user"].cat.categories) == ["a"]
