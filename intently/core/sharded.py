"""A dict for a thread that works beside the requests.

A plain one keeps the interpreter's lock while it grows or is copied, which at a million entries
takes up to a tenth of a second. This one does either to one small shard at a time.
"""

from typing import Generic, TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")

_SHARDS = 251


class ShardedDict(Generic[Key, Value]):
    def __init__(self) -> None:
        self._shards: list[dict[Key, Value]] = [{}] * _SHARDS
        self._is_own = [False] * _SHARDS  # a shard that is not may be shared

    def get(self, key: Key, default: Value) -> Value:
        return self._shards[hash(key) % _SHARDS].get(key, default)

    def __setitem__(self, key: Key, value: Value) -> None:
        if not self._is_own[at := hash(key) % _SHARDS]:
            self._shards[at], self._is_own[at] = self._shards[at].copy(), True
        self._shards[at][key] = value

    def fork(self) -> "ShardedDict[Key, Value]":
        """A copy to write to, while this one stays as it is."""
        forked = ShardedDict[Key, Value]()
        forked._shards, self._is_own = self._shards.copy(), [False] * _SHARDS
        return forked
