"""The yardstick: FastAPI, a pydantic body, one Lua call to Redis, and a fixed reply."""

import sys

import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel
from redis.asyncio import Redis

_APPEND_AND_READ = """
redis.call('RPUSH', KEYS[1], ARGV[1])
return redis.call('LRANGE', KEYS[1], -20, -1)
"""


class Event(BaseModel):
    type: str
    item_id: str


class PageView(BaseModel):
    visitor_id: str
    events: list[Event]


class Item(BaseModel):
    item_id: str
    score: float


class Reply(BaseModel):
    items: list[Item]


def create_app(redis_url):
    app, script = FastAPI(), Redis.from_url(redis_url).register_script(_APPEND_AND_READ)
    fixed = Reply(items=[Item(item_id=f"item-{place}", score=1 / place) for place in range(1, 11)])

    @app.post("/v1/recommendations")
    async def recommend(view: PageView) -> Reply:
        await script([f"floor:{view.visitor_id}"], [view.events[0].item_id])
        return fixed

    return app


if __name__ == "__main__":
    uvicorn.run(create_app(sys.argv[2]), port=int(sys.argv[1]), log_level="warning")
