"""Bytes to blocks of whole lines."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from app.errors import Invalid, TooLarge
from app.ingest import limits
from app.ingest.formats.unpacking import size_of

# The first block is small, because it is read several times over to learn what the file is.
FIRST_BLOCK_CHARACTERS = limits.MB // 16
BLOCK_CHARACTERS = 4 * limits.MB
_ENCODINGS = ["utf-8", "utf-16", *(f"cp{page}" for page in (*range(1250, 1258), 932, 949)), "gb18030"]
_WESTERN = "windows-1252"
_TIE, _CLEAR_LEAD = 0.02, 0.03  # in chardet's confidence, from samples in twenty languages
_CELL_END = re.compile(rb"[,;\t\n]|(?<![\x80-\xff])\|")  # a bar may be half of an East Asian character
# As Windows-1252, Polish letters would be signs such as ³ and ¿ inside a word.
_SIGN_IN_WORD = re.compile(rb"[\xa3\xaf\xb3\xb9\xbf][a-z\xe0-\xff]|[a-z\xe0-\xff][\xb9\xbf]")
# A word that is not ASCII. A lone sign such as £ says nothing of the language.
_FOREIGN_WORD = re.compile(rb"[a-zA-Z\x80-\xff][\x80-\xff]|[\x80-\xff][a-zA-Z]")


class Text:
    """A text file that can be read any number of times, also by two readers at once."""

    def __init__(self, file: IO[bytes], encoding: str | None) -> None:
        self._file = file
        self.size = size_of(file)
        self.encoding = encoding or _encoding_of(file)

    def blocks(self) -> Iterator[tuple[str, float]]:
        """Whole lines with their own line ends, and the share of the file that has been read."""
        cursor = _Cursor(self._file)
        stream = io.TextIOWrapper(io.BufferedReader(cursor), self.encoding, newline="")
        mark, size = "\ufeff", FIRST_BLOCK_CHARACTERS
        with self._decoding():
            while block := stream.read(size):
                rest = stream.readline(limits.LINE_CHARACTERS + 1)
                if len(rest) > limits.LINE_CHARACTERS:
                    raise line_too_long()
                yield (block + rest).removeprefix(mark), cursor.position / self.size
                mark, size = "", BLOCK_CHARACTERS

    def read(self, characters: int = -1) -> str:
        with self._decoding():
            stream = io.TextIOWrapper(io.BufferedReader(_Cursor(self._file)), self.encoding)
            return stream.read(characters).removeprefix("\ufeff")

    @contextmanager
    def _decoding(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError as error:
            message = f"it is not {self.encoding} text throughout. Name its encoding with --encoding."
            raise Invalid(message, "encoding") from error


def line_too_long() -> TooLarge:
    return TooLarge(f"it has a line past the limit of {limits.LINE_CHARACTERS:,} characters.")


def _encoding_of(file: IO[bytes]) -> str:
    """Ids and numbers would drown the few words that tell encodings apart, so the sample leaves them out."""
    while block := file.read(limits.MB // 4) + file.readline(limits.MB):
        if not block.isascii():
            import chardet

            cells = b" ".join(filter(_FOREIGN_WORD.search, _CELL_END.split(block)))
            found = chardet.detect_all(
                cells,
                ignore_threshold=True,
                include_encodings=_ENCODINGS,
                empty_input_encoding=_WESTERN,
                no_match_encoding=None,
            )
            return _chosen(
                cells, {(each["encoding"] or "utf-8").lower(): each["confidence"] for each in found}
            )
    return "utf-8"


def _chosen(sample: bytes, confidences: dict[str, float]) -> str:
    """A word such as `naïve` fits several code pages about equally, and is then most likely Western."""
    best, *others = confidences
    if confidences[best] - confidences.get(_WESTERN, -1.0) <= _TIE and not _SIGN_IN_WORD.search(sample):
        return _WESTERN
    for other in others:
        is_close = confidences[best] - confidences[other] < _CLEAR_LEAD
        if is_close and sample.decode(other, "replace") != sample.decode(best, "replace"):
            raise Invalid(
                f"its text could be {best} or {other}. Name its encoding with --encoding.", "encoding"
            )
    return best


class _Cursor(io.RawIOBase):
    """Reads a shared file from a position of its own."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.position = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        self._file.seek(self.position)
        data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        self.position += len(data)
        return len(data)
