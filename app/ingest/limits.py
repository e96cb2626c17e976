"""What a file may be. Each limit bounds the memory or the time that one import can take."""

from app.errors import Invalid

MB = 1 << 20

FILE_BYTES = 4096 * MB  # after decompression
# Tables shrink about tenfold. A big file that shrank far more is refused before it is all unpacked.
EXPANSION = 200
EXPANSION_FROM_BYTES = 128 * MB
# Excel workbooks (unpacked) and JSON documents are read whole. JSON Lines, CSV and Parquet are streamed.
WHOLE_FILE_BYTES = 512 * MB
LINE_CHARACTERS = 1_000_000
COLUMNS = 1_000
GRID_COLUMNS = 20_000
ROWS = 100_000_000


def not_a_table(what: str) -> Invalid:
    return Invalid(
        f"this is not a table: {what}. Medley reads CSV and other delimited text, Excel, OpenDocument, "
        "Parquet, JSON and JSON Lines, plain or in gzip or zip."
    )
