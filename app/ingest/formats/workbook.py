"""Excel and OpenDocument workbooks."""

import datetime
import re
import zipfile
import zlib
from typing import IO

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetVisibleEnum

from app.errors import Invalid
from app.ingest.formats.header import HeaderSearch
from app.ingest.formats.rows import Rows, column_limit, table_of
from app.ingest.formats.tables import Table, check_width

_FAR_CELL = re.compile(rb'<c r="([A-Z]{3})\d+"[^>/]*>')


def read_workbook(file: IO[bytes], search: HeaderSearch) -> Table:
    try:
        _check_extent(file, column_limit(search))
        sheet = _choose_sheet(CalamineWorkbook.from_filelike(file), search)
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise Invalid(f"the workbook is damaged or locked ({error}).") from error
    if sheet.start is None:
        raise Invalid("it is empty.")
    # An error such as #N/A must not pass for an empty cell, which would turn a rating into an event.
    texts = ([_text(cell) for cell in row] for row in sheet.to_python(preserve_errors=True))
    cells = pa.array(texts, pa.list_(pa.string()))
    rows = Rows(cells, np.arange(len(cells)) + sheet.start[0] + 1, 1.0, [])
    table = table_of(f"sheet {sheet.name!r} of a workbook", lambda: iter([rows]), search)
    table.unit = "row"
    return table


def _check_extent(file: IO[bytes], limit: int) -> None:
    """A sheet is loaded as a full rectangle, so one stray cell far to the right could take all memory."""
    if zipfile.is_zipfile(file):
        archive = zipfile.ZipFile(file)
        for name in archive.namelist():
            if name.startswith("xl/worksheets/") and (far := _FAR_CELL.findall(archive.read(name))):
                check_width(sum((letter - 64) * 26**n for n, letter in enumerate(max(far)[::-1])), limit)
    file.seek(0)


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
