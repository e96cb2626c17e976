"""Files in the formats that import reads, and exports as rows."""

import io
import zipfile

import openpyxl
import orjson
import pandas as pd

from app.ingest.exporting import export


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def parquet(**columns):
    return pd.DataFrame(columns).to_parquet()


def archive(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as packed:
        for name, content in members.items():
            packed.writestr(name, content)
    return file.getvalue()


def exported(service, kind="ratings", file_format="csv", user=None):
    return b"".join(export(service.database, kind, file_format, user))


def stored(service, kind="ratings", user=None):
    return [orjson.loads(line) for line in exported(service, kind, "jsonl", user).splitlines()]
