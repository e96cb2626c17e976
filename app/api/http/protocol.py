"""uvicorn's HTTP protocol, with a limit on headers, and a problem document for what it cannot parse."""

import asyncio
from typing import cast

from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from app.api.http.problems import problem
from app.api.http.transport import JoiningTransport

_MAX_HEAD_BYTES = 2**20
_UNREADABLE = (
    "This is not valid HTTP, or its URL is over 64 KiB or its headers over 1 MiB. "
    "Percent-encode the URL, and send long lists in the body of a POST."
)


class Protocol(HttpToolsProtocol):
    _head_bytes = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(cast(asyncio.Transport, JoiningTransport(transport)))

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        # A request gets its cycle once its headers have ended. Until then they pile up, key or no key.
        is_in_head = self.cycle is None or self.cycle.scope is not self.scope
        self._head_bytes = self._head_bytes + len(data) if is_in_head else 0
        if self._head_bytes > _MAX_HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response(_UNREADABLE)

    def send_400_response(self, msg: str) -> None:
        reply = problem(400, _UNREADABLE, {"Connection": "close"})
        headers = b"".join(b"%s: %s\r\n" % header for header in reply.raw_headers)
        self.transport.write(STATUS_LINE[400] + headers + b"\r\n" + reply.body)
        self.transport.close()
