"""From a path, standard input or an upload to a plain seekable file, whatever it was packed in."""

import gzip
import re
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Literal

from app.errors import Invalid, TooLarge
from app.ingest import limits
from app.ingest.known.sources import ARCHIVE_MEMBERS
from app.ingest.limits import not_a_table
from app.ingest.options import Kind

Container = Literal["text", "excel", "parquet"]

STANDARD_INPUT = Path("-")

_OTHER_FORMATS = {
    b"BZh91AY": "bzip2",
    b"\xfd7zXZ": "xz",
    b"\x28\xb5\x2f\xfd": "Zstandard",
    b"7z\xbc\xaf": "7-Zip",
    b"%PDF-": "PDF",
    b"SQLite format": "SQLite",
    b"\x89PNG": "picture",
    b"\xff\xd8\xff": "picture",
    b"GIF8": "picture",
}
_NO_TEXT = re.compile(rb"[\0\2-\x08\x0e-\x19]")
_WIDE_TEXT = re.compile(
    rb"(?s)\xff\xfe|\xfe\xff|(?:[^\0][\0-\6]){4}.*?[\n\r]\0|(?:[\0-\6][^\0]){4}.*?\0[\n\r]"
)


@contextmanager
def open_file(path: Path, kind: Kind, member: str | None) -> Iterator[tuple[IO[bytes], Container]]:
    """The content decides the format, since uploads and pipes have no name."""
    with ExitStack() as stack:
        try:
            file = sys.stdin.buffer if path == STANDARD_INPUT else stack.enter_context(path.open("rb"))
        except OSError as error:
            raise Invalid(f"it cannot be opened: {error.strerror}.") from error
        if not file.seekable():
            file = stack.enter_context(_copy(file))
        if size_of(file) > limits.FILE_BYTES:
            raise too_large(limits.FILE_BYTES)
        try:
            file = _unpack(file, kind, member, stack)
            container = _container(file)
        except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile, RuntimeError) as error:
            raise Invalid(f"the archive is damaged, cut short or locked ({error}).") from error
        file.seek(0)
        yield file, container


def size_of(file: IO[bytes]) -> int:
    size = file.seek(0, 2)
    file.seek(0)
    return size


def too_large(limit: int, advice: str = "Split it into several files.") -> TooLarge:
    return TooLarge(f"its content is past the limit of {limit // limits.MB:,} MB. {advice}")


def _starts_with(file: IO[bytes], mark: bytes) -> bool:
    file.seek(0)
    found = file.read(len(mark)) == mark
    file.seek(0)
    return found


def _unpack(file: IO[bytes], kind: Kind, member: str | None, stack: ExitStack) -> IO[bytes]:
    if _starts_with(file, b"\x1f\x8b"):
        return stack.enter_context(_copy(gzip.GzipFile(fileobj=file), packed=file))
    if _starts_with(file, b"PK\x03\x04") and not _is_workbook(archive := zipfile.ZipFile(file)):
        chosen = _choose_member(archive, kind, member)
        _check_size(chosen.file_size, chosen.compress_size)
        return stack.enter_context(_copy(archive.open(chosen)))
    return file


@contextmanager
def _copy(stream: IO[bytes] | gzip.GzipFile, packed: IO[bytes] | None = None) -> Iterator[IO[bytes]]:
    with tempfile.TemporaryFile() as copy:
        while block := stream.read(limits.MB):
            copy.write(block)
            _check_size(copy.tell(), (packed or copy).tell())
        yield copy


def _check_size(size: int, packed_size: int) -> None:
    if size > limits.FILE_BYTES:
        raise too_large(limits.FILE_BYTES)
    if size > max(limits.EXPANSION_FROM_BYTES, limits.EXPANSION * packed_size):
        raise TooLarge(f"it unpacks past the limit of {limits.EXPANSION} times its size. Unpack it first.")


def _is_workbook(archive: zipfile.ZipFile) -> bool:
    names = archive.namelist()
    is_open_document = "content.xml" in names and "mimetype" in names
    if {"word/document.xml", "ppt/presentation.xml"} & set(names) or (
        is_open_document and b"spreadsheet" not in archive.open("mimetype").read(100)
    ):
        raise not_a_table("it is a text document or a presentation")
    return any(name.startswith("xl/") or name == "content.xml" for name in names)


def _choose_member(archive: zipfile.ZipFile, kind: Kind, wanted: str | None) -> zipfile.ZipInfo:
    members = {
        path: info
        for info in archive.infolist()
        if not info.is_dir() and not (path := PurePosixPath(info.filename)).name.startswith(".")
    }
    if wanted:
        fitting = [path for path in members if wanted in (path.name, str(path))]
    else:
        usual = ARCHIVE_MEMBERS.get(kind, set())
        fitting = [path for path in members if path.stem == kind or path.name in usual] or list(members)
    if len(fitting) != 1:
        names = ", ".join(str(path) for path in list(members)[:20])
        raise Invalid(f"the archive holds {names}. Choose one with --sheet.", "sheet")
    return members[fitting[0]]


def _container(file: IO[bytes]) -> Container:
    if _starts_with(file, b"PAR1\x15"):
        return "parquet"
    if _starts_with(file, b"\xd0\xcf\x11\xe0"):
        return "excel"
    if _starts_with(file, b"PK\x03\x04"):
        if sum(info.file_size for info in zipfile.ZipFile(file).infolist()) > limits.WHOLE_FILE_BYTES:
            raise too_large(limits.WHOLE_FILE_BYTES, "Save the sheet as CSV.")
        return "excel"
    for mark, name in _OTHER_FORMATS.items():
        if _starts_with(file, mark):
            raise not_a_table(f"it is a {name} file")
    start = file.read(4096)
    if len(_NO_TEXT.findall(start)) > max(len(start) // 50, 2) and not _WIDE_TEXT.match(start):
        raise not_a_table("it is no text, nor another known format")
    return "text"
