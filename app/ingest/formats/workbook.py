"""Excel and OpenDocument workbooks."""

import datetime
import io
import re
import zipfile
import zlib
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetVisibleEnum

from app.errors import Invalid
from app.ingest.formats.formula_escape import UNCALCULATED
from app.ingest.formats.header import HeaderSearch
from app.ingest.formats.rows import Rows, column_limit, table_of
from app.ingest.formats.tables import Table, check_width
from app.ingest.limits import not_a_table

_FAR_CELL = re.compile(rb'<c r="([A-Z]{3})\d+"[^>/]*>')
# Programs that write a formula do not work it out. One that gave an empty text has the type `str`.
_UNCALCULATED = re.compile(
    rb'<c r="(\w+)"(?![^>]*t="str")[^>/]*><f(?:[^>]*/>|[^>]*>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)


def read_workbook(file: IO[bytes], search: HeaderSearch) -> Table:
    try:
        sheet = _choose_sheet(CalamineWorkbook.from_filelike(_checked(file, column_limit(search))), search)
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        file.seek(0)
        if "WordDocument".encode("utf-16-le") in file.read():
            raise not_a_table("it is a text document") from error
        raise Invalid(f"the workbook is damaged or locked ({error}).") from error
    if sheet.start is None:
        raise not_a_table("it is empty")
    # An error such as #N/A must not pass for an empty cell, which would turn a rating into an event.
    texts = ([_text(cell) for cell in row] for row in sheet.to_python(preserve_errors=True))
    cells = pa.array(texts, pa.list_(pa.string()))
    rows = Rows(cells, np.arange(len(cells)) + sheet.start[0] + 1, 1.0, [])
    table = table_of(f"sheet {sheet.name!r} of a workbook", lambda: iter([rows]), search)
    table.unit = "row"
    if pc.any(pc.equal(cells.values, UNCALCULATED)).as_py():
        table.notes.append(
            "Some formulas have no saved value. Open the workbook in a spreadsheet and save it."
        )
    return table


def _checked(file: IO[bytes], limit: int) -> IO[bytes]:
    """The workbook with a mark in each formula that has no value, which would pass for an empty cell."""
    marked = {}
    if zipfile.is_zipfile(file):
        archive = zipfile.ZipFile(file)
        for name in (name for name in archive.namelist() if name.startswith("xl/worksheets/")):
            sheet = archive.read(name)
            # A sheet is loaded as a full rectangle, so one stray cell far to the right could take all memory.
            if far := _FAR_CELL.findall(sheet):
                check_width(sum((letter - 64) * 26**n for n, letter in enumerate(max(far)[::-1])), limit)
            if b"<f" in sheet and _UNCALCULATED.search(sheet):
                mark = rf'<c r="\1" t="inlineStr"><is><t>{UNCALCULATED}</t></is></c>'
                marked[name] = _UNCALCULATED.sub(mark.encode(), sheet)
    if marked:
        with zipfile.ZipFile(file := io.BytesIO(), "w") as copy:
            for name in archive.namelist():
                copy.writestr(name, marked.get(name) or archive.read(name))
    file.seek(0)
    return file


def _choose_sheet(book: CalamineWorkbook, search: HeaderSearch) -> CalamineSheet:
    wanted = search.options.sheet
    names = [name for name in book.sheet_names if name.lower() == (wanted or search.kind).lower()]
    if not names and not wanted:
        names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
    # A sheet of one column or one row holds notes, unless it is all there is.
    sheets = [sheet for sheet in sheets if min(sheet.height, sheet.width) > 1] or sheets[:1]
    if len(sheets) != 1:
        raise Invalid(f"it has the sheets {', '.join(book.sheet_names)}. Choose one with --sheet.", "sheet")
    return sheets[0]


def _text(cell: object) -> str:
    match cell:
        case str():
            return cell
        case float() if abs(cell) >= 1e15:  # a sheet keeps 15 digits, so an id this long was rounded
            return f"{cell:.14E}"
        case float() if cell.is_integer():
            return str(int(cell))
        case datetime.date() | datetime.time():
            return cell.isoformat()
        case CellError():
            return cell.value
    return str(cell)
