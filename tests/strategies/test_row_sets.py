"""The hash tables give what Python's own lists do."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from intently.core.row_sets import ABSENT, among, places_in, union

pytestmark = pytest.mark.quick

ROWS = st.lists(st.integers(-1, 40) | st.integers(0, 2**31 - 1), max_size=60)


def arrays(*lists):
    return [np.array(one, np.int32) for one in lists]


@settings(derandomize=True, deadline=None)
@given(ROWS, ROWS)
def test_a_row_is_found_at_its_first_place(rows, others):
    expected = [others.index(row) if row in others else ABSENT for row in rows]
    assert places_in(*arrays(rows, others)).tolist() == expected
    assert among(*arrays(rows, others)).tolist() == [row in others for row in rows]


@settings(derandomize=True, deadline=None)
@given(ROWS, ROWS)
def test_a_union_keeps_the_order_and_drops_what_is_no_row(rows, more):
    expected = [row for row in dict.fromkeys(rows + more) if row >= 0]
    assert union(*arrays(rows, more)).tolist() == expected
