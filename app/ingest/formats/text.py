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

            words = b" ".join(filter(_FOREIGN_WORD.search, re.split(rb"[,;|\t\n ]", block)))
            found = chardet.detect(words, include_encodings=_ENCODINGS, empty_input_encoding="cp1252")
            return (found["encoding"] or "utf-8").lower()
    return "utf-8"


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
