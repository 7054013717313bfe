import pytest

from tests.auto import outfitter
from tests.support.shop import Shop


@pytest.fixture(scope="session")
def trained(simulated):
    """A shop with a ranker. Tests may send it events under ids of their own."""
    shop = Shop(*simulated)
    assert shop.models.ranker
    return shop


@pytest.fixture(scope="session")
def outfitter_models():
    """With a ranker. The catalog had `mug-idle`, which nobody looked at."""
    idle = outfitter.product("mug", "idle", "Plain")
    shop = outfitter.with_ranker(outfitter.visits(), [*outfitter.ITEMS, idle])
    assert shop.models.embedding
    return shop.models, shop.catalog


@pytest.fixture
def established(outfitter_models):
    """That shop, with a store and a catalog of the test's own."""
    (models, catalog), shop = outfitter_models, Shop(shop=outfitter.SETTINGS)
    catalog.copy_to(shop.catalog)
    return shop.serve(models)
