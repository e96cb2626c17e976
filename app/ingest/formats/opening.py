"""From a path to a table, whatever its format."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from app.ingest.formats.delimited import read_delimited
from app.ingest.formats.header import HeaderSearch
from app.ingest.formats.nested import unnest
from app.ingest.formats.structured import read_json, read_parquet
from app.ingest.formats.tables import Table
from app.ingest.formats.text import Text
from app.ingest.formats.unpacking import open_file
from app.ingest.formats.workbook import read_workbook
from app.ingest.limits import not_a_table
from app.ingest.options import ImportOptions, Kind

# JSON from the start, or (and then it is refused as such) after a line that does not belong.
_JSON_START = re.compile(r'\s*(\{\s*["\'}]|\[\s*[]{["])|.*\n\s*\[?\s*\{\s*"[^"]+"\s*:')
_MARKUP_START = re.compile(
    r"(?i)\s*(<(!doctype|!--|\?xml|html|head|body|table|div|meta|rss|feed|svg)|\{\\rtf|MIME-Version:|From: <)"
)


@contextmanager
def open_table(path: Path, kind: Kind, options: ImportOptions) -> Iterator[Table]:
    with _open(path, kind, options) as table:
        yield unnest(table) if kind == "ratings" else table


@contextmanager
def _open(path: Path, kind: Kind, options: ImportOptions) -> Iterator[Table]:
    search = HeaderSearch(kind, options)
    with open_file(path, kind, options.sheet) as (file, container):
        if container == "parquet":
            yield read_parquet(file)
        elif container == "excel":
            yield read_workbook(file, search)
        else:
            text = Text(file, options.encoding)
            start = text.read(1000)
            # JSON Lines has no header, so only its name tells an export of nothing from a failed download.
            if not start and {".jsonl", ".ndjson"} & set(path.suffixes):
                yield Table("JSON Lines", [], lambda: iter(()), typed=True)
            elif not start:
                raise not_a_table("it is empty")
            elif _MARKUP_START.match(start):
                raise not_a_table("it is a web page, XML or a formatted text")
            else:
                yield read_json(text) if _JSON_START.match(start) else read_delimited(text, search)
