import asyncio
import socket

from app.api.http.transport import JoiningTransport


def test_small_writes_wait_for_the_next_turn_and_none_is_lost():
    async def exchange(ours, theirs):
        transport, _ = await asyncio.get_running_loop().create_connection(asyncio.Protocol, sock=ours)
        joining = JoiningTransport(transport)
        joining.write(b"head ")
        transport.write(b"overtaken ")
        joining.write(b"body")
        await asyncio.sleep(0)
        assert theirs.recv(100) == b"overtaken head body"

        joining.write(b"x" * 20_000)
        assert len(theirs.recv(30_000)) == 20_000
        joining.write(b"last")
        joining.close()
        assert (theirs.recv(100), joining.is_closing()) == (b"last", True)

    ours, theirs = socket.socketpair()
    with theirs:
        theirs.settimeout(5)
        asyncio.run(exchange(ours, theirs))
