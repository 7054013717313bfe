import pytest

from tests.support import small_shop
from tests.support.servers import api_server
from tests.support.site import shop_site
from tests.web.tab import Tab

SHOP = {"INTENTLY_URL_TEMPLATE": "/p/{item_id}", "INTENTLY_CURRENCY": "EUR"}


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    data = tmp_path_factory.mktemp("data")
    small_shop.install(data)
    with api_server(data, env=SHOP) as api:
        yield api


@pytest.fixture(scope="module")
def site():
    with shop_site() as site:
        yield site


@pytest.fixture
def tab(api, site, browser):  # The service first: training cannot run while Playwright does.
    with browser.new_context() as context:
        tab = Tab(context, api, site)
        yield tab
        assert tab.errors == []
