"""uvicorn's HTTP protocol, with limits on a request's headers and on how long a client may stall."""

import asyncio
from typing import cast

import httptools
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from app.api.http.problems import problem
from app.api.http.transport import JoiningTransport

_MAX_HEAD_BYTES = 2**20
# A client has this long for a request's headers and for each KiB of its body, and to take more of a reply.
_REQUEST_SECONDS, _REPLY_SECONDS = 30, 60
_CHECK_SECONDS = 2

_UNREADABLE = (
    "This is not valid HTTP, or its URL is over 64 KiB or its headers over 1 MiB. "
    "Percent-encode the URL, and send long lists in the body of a POST."
)


class Protocol(HttpToolsProtocol):
    _head_bytes = _body_bytes = _drains = 0
    _progress: object = None
    _progress_at = 0.0
    _idle_since: float | None = None  # while no byte of a next request has come

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(cast(asyncio.Transport, JoiningTransport(transport)))
        self._idle_since = self.loop.time()
        self._next_check = self.loop.call_later(_CHECK_SECONDS, self._check_progress)

    def connection_lost(self, exc: Exception | None) -> None:
        self._next_check.cancel()
        super().connection_lost(exc)

    def on_response_complete(self) -> None:
        """uvicorn would start a timer after every reply, and cancel it at the next request."""
        if self.pipeline or self.transport.is_closing():
            return super().on_response_complete()
        self._idle_since = self.loop.time()
        return self.flow.resume_reading()

    def data_received(self, data: bytes) -> None:
        self._idle_since = None
        cycle = self.cycle
        self._head_bytes += len(data)
        while data:
            try:
                self.parser.feed_data(data)
                break
            except httptools.HttpParserUpgrade as offer:
                if self.scope["method"] == "CONNECT":
                    return self._refuse(400, _UNREADABLE)
                data = self._head_without_upgrade() + data[offer.args[0] :]
                self.parser = httptools.HttpRequestParser(self)
            except httptools.HttpParserError:
                return self._refuse(400, _UNREADABLE)
        # Headers pile up, key or no key, until their end gives the request a cycle. So do a body's trailers.
        if self.cycle is not cycle:
            self._head_bytes = 0
        elif self._head_bytes > _MAX_HEAD_BYTES:
            self._refuse(400, _UNREADABLE)
        return None

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        self._body_bytes += len(body)
        super().on_body(body)

    def resume_writing(self) -> None:
        self._drains += 1
        super().resume_writing()

    def _should_upgrade(self) -> bool:
        """Keeps uvicorn from starting a request that offers another protocol, as Java's client and
        `curl --http2` do. httptools skips such a request's body, so it is parsed again without the offer."""
        return True

    def _head_without_upgrade(self) -> bytes:
        line = b"%s %s HTTP/%s" % (
            self.scope["method"].encode(),
            self.url,
            self.scope["http_version"].encode(),
        )
        headers = (b"%s: %s" % header for header in self.headers if header[0] != b"upgrade")
        return b"\r\n".join([line, *headers, b"", b""])

    def _check_progress(self) -> None:
        """One timer for each connection, since one for each request would slow them all."""
        self._next_check = self.loop.call_later(_CHECK_SECONDS, self._check_progress)
        if self._idle_since is not None and self.loop.time() - self._idle_since >= self.timeout_keep_alive:
            self.transport.close()
        progress: object = None
        if unsent := self.transport.get_write_buffer_size():
            progress = unsent, self._drains
        elif self._is_waiting_for_request():
            progress = self.cycle, self._body_bytes // 1024
        if progress is None or progress != self._progress:
            self._progress, self._progress_at = progress, self.loop.time()
        elif self.loop.time() - self._progress_at >= (_REPLY_SECONDS if unsent else _REQUEST_SECONDS):
            cycle = self.cycle
            if unsent or (cycle and cycle.scope is self.scope and cycle.response_started):
                self.transport.abort()
            else:
                self._refuse(
                    408, f"The rest of the request did not arrive within {_REQUEST_SECONDS} seconds."
                )

    def _is_waiting_for_request(self) -> bool:
        """Whether one has been begun and not finished, and it is the client's turn."""
        cycle = self.cycle
        if cycle is None or cycle.response_complete:
            return self._idle_since is None
        return cycle.more_body and not (
            self.flow.read_paused or self.pipeline or cycle.waiting_for_100_continue
        )

    def _refuse(self, status: int, detail: str) -> None:
        if not self.transport.is_closing():
            reply = problem(status, detail, {"Connection": "close"})
            headers = b"".join(b"%s: %s\r\n" % header for header in reply.raw_headers)
            self.transport.write(STATUS_LINE[status] + headers + b"\r\n" + reply.body)
            self.transport.close()
