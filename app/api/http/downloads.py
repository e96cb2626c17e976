"""Files that are made while they are sent. Making one never waits for its reader.

An export holds a connection and a snapshot, which keeps SQLite from reusing its log. So it is written to a
temporary file at full speed, and the reply follows that file at the client's pace.
"""

import asyncio
import os
import tempfile
from collections.abc import AsyncIterator, Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

from fastapi.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from app.errors import Unavailable

Pieces = Generator[bytes, None, None]

# For each worker. The first bounds the connections that downloads take, and the second the disk.
_MOST_BEING_MADE, _MOST_OPEN = 2, 16
_SENT_BYTES = 2**18

_makers = ThreadPoolExecutor(_MOST_BEING_MADE, "downloads")
_open: set["Download"] = set()


class Download(StreamingResponse):
    """`pieces` is not begun until it is this download's turn."""

    def __init__(self, pieces: Pieces, filename: str, media_type: str) -> None:
        headers = {"Content-Disposition": f'attachment; filename="{filename}"'}
        super().__init__(self._follow(), headers=headers, media_type=media_type)
        self._pieces = pieces
        self._made = 0  # bytes
        self._grown = asyncio.Event()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if len(_open) >= _MOST_OPEN:
            raise Unavailable(f"{_MOST_OPEN} downloads are under way. Try again when one has ended.")
        # The system's temporary folder may be in memory, or read-only.
        self._file = tempfile.TemporaryFile(dir=scope["app"].state.settings.data_dir)  # noqa: SIM115
        _open.add(self)
        loop = asyncio.get_running_loop()
        self._making = loop.run_in_executor(_makers, self._make, loop)
        self._making.add_done_callback(lambda _: self._grown.set())
        try:
            # Waiting for the first piece turns a refusal into a status, not a stream that breaks off.
            await self._has_more_than(0)
            await super().__call__(scope, receive, send)
        finally:
            _open.remove(self)
            self._making.add_done_callback(self._discard)

    def _make(self, loop: asyncio.AbstractEventLoop) -> None:
        with closing(self._pieces) as pieces:
            for piece in pieces:
                if self not in _open:  # the client has gone
                    return
                self._file.write(piece)
                self._file.flush()
                self._made += len(piece)
                loop.call_soon_threadsafe(self._grown.set)

    def _discard(self, _: object) -> None:
        with suppress(OSError):  # closing tries again to write what a full disk refused
            self._file.close()

    async def _follow(self) -> AsyncIterator[bytes]:
        sent = 0
        while await self._has_more_than(sent):
            piece = await asyncio.to_thread(os.pread, self._file.fileno(), _SENT_BYTES, sent)
            sent += len(piece)
            yield piece

    async def _has_more_than(self, size: int) -> bool:
        """Waits until the file is longer or is whole. It raises what went wrong in making it."""
        while self._made <= size:
            if self._making.done():
                self._making.result()
                return False
            await self._grown.wait()
            self._grown.clear()
        return True
