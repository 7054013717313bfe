import pytest

from tests.support.shop import Shop


@pytest.fixture(scope="session")
def trained(simulated):
    """A shop with a ranker. Tests may send it events under ids of their own."""
    shop = Shop(*simulated)
    assert shop.models.ranker
    return shop
