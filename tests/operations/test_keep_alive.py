import asyncio
import socket

import httpx
import uvicorn

from intently.app.connections import Connection


async def lingering(scope, receive, send):
    """Like a file's response, it ends a moment after its last byte."""
    await send(
        {"type": "http.response.start", "status": 200, "headers": [(b"content-length", b"2")]}
    )
    await send({"type": "http.response.body", "body": b"ok", "more_body": True})
    await asyncio.sleep(0.1)
    await send({"type": "http.response.body"})


def test_a_request_right_after_a_download_is_answered():
    async def ask_three_times(listener):
        server = uvicorn.Server(
            uvicorn.Config(lingering, http=Connection, lifespan="off", log_config=None)
        )
        serving = asyncio.create_task(server.serve([listener]))
        try:
            async with httpx.AsyncClient(trust_env=False) as client:
                address = f"http://127.0.0.1:{listener.getsockname()[1]}"
                return [(await client.get(address)).text for _ in range(3)]
        finally:
            server.should_exit = True
            await serving

    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert asyncio.run(ask_three_times(listener)) == ["ok"] * 3
