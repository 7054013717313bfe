"""A TCP proxy on loopback that can lose a reply."""

import asyncio
from contextlib import asynccontextmanager, suppress


class Proxy:
    def __init__(self, target):
        self.target = target  # the port that new connections go to
        self.to_lose = 0  # so many replies to a script go nowhere, and end their connections

    async def carry(self, from_client, to_client):
        from_redis, to_redis = await asyncio.open_connection("127.0.0.1", self.target)

        async def pump(reader, writer):
            with suppress(ConnectionError):
                while data := await reader.read(65536):
                    if reader is from_redis and self.to_lose and data.startswith(b"*"):
                        self.to_lose -= 1
                        break
                    writer.write(data)
            writer.close()

        with suppress(asyncio.CancelledError):
            await asyncio.gather(pump(from_client, to_redis), pump(from_redis, to_client))


@asynccontextmanager
async def proxy_to(port):
    proxy = Proxy(port)
    async with await asyncio.start_server(proxy.carry, "127.0.0.1") as server:
        proxy.url = f"redis://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        yield proxy
