from contextlib import closing

import pytest

from tests.earnings.books import TWO_ARMS, Books


@pytest.fixture
def books(tmp_path):
    with closing(Books(tmp_path, placements={"home": TWO_ARMS})) as books:
        yield books
