"""A sharded dict and its forks hold what plain dicts and their copies would."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from intently.core.sharded import ShardedDict

pytestmark = pytest.mark.quick

KEYS = [0, 1, 251, 502, "a", "b"]  # three of them share a shard


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 9), st.none() | st.sampled_from(KEYS)), max_size=30))
def test_no_fork_sees_what_another_was_given(steps):
    pairs = [(ShardedDict(), {})]
    for value, (which, key) in enumerate(steps):
        sharded, plain = pairs[which % len(pairs)]
        if key is None:
            pairs.append((sharded.fork(), plain.copy()))
        else:
            sharded[key] = plain[key] = value
    for sharded, plain in pairs:
        assert [sharded.get(key, None) for key in KEYS] == list(map(plain.get, KEYS))
