from contextlib import closing

import pytest

from tests.earnings.books import TWO_ARMS, Books


@pytest.fixture
def books(tmp_path, storage_env):
    with closing(Books(tmp_path / "data", env=storage_env, placements={"home": TWO_ARMS})) as books:
        yield books
