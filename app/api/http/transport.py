"""One packet for each reply."""

import asyncio
from typing import Any

# Past this a write goes out at once, so that a stream still feels the socket's back pressure.
_MOST_HELD_BYTES = 2**14


class JoiningTransport:
    """Holds small writes until the event loop's next turn.

    uvicorn writes a reply's head and body apart, and each write is a system call that wakes the client.
    """

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._call_soon = asyncio.get_running_loop().call_soon
        self._held = b""
        self.is_closing = transport.is_closing

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        if not self._held:
            self._call_soon(self._flush)
        self._held += data
        if len(self._held) > _MOST_HELD_BYTES:
            self._flush()

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def _flush(self) -> None:
        held, self._held = self._held, b""
        if held and not self.is_closing():
            self._transport.write(held)
