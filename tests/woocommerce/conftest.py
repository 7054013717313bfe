"""One WooCommerce shop of each kind, which its owner has connected to a real Intently."""

import re
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import narwhals as nw
import polars as pl
import pytest
from playwright.sync_api import expect

from intently.app.earnings.report import earnings
from intently.app.integrations import woocommerce_zip
from intently.clock import now
from intently.offline.archive.archive import Archive
from intently.offline.archive.draining import drain
from intently.offline.archive.repeats import standing_events
from intently.offline.earnings.crediting import credit
from intently.offline.ingest.importing import import_files
from intently.storage.database.catalog import CatalogDatabase
from tests.support.servers import CONNECTOR, api_server, free_port
from tests.support.storage import storage_at
from tests.woocommerce.wordpress import PASSWORD, Site, mariadb, wordpress_dir

PRODUCTS, SHIRTS, ORDERS = 5000, 40, 120
# The theme, whether the cart and checkout are blocks, and whether orders have their own tables.
KINDS = {
    "blocks": "'twentytwentyfive', true, true",
    "classic": "'twentytwentyone', false, false",
}


class Shop:
    def __init__(self, kind, folder, site, browser, stack):
        self.kind, self.folder, self.site, self.php = kind, folder, site, site.php
        self._browser, self._stack, self._port = browser, stack, free_port()
        self.storage = stack.enter_context(storage_at(folder / "data"))
        self.catalog, self._serving = CatalogDatabase(self.storage), ExitStack()
        self.address = f"http://127.0.0.1:{self._port}"
        stack.enter_context(self._serving)

    def start_intently(self):
        self.api = self._serving.enter_context(
            api_server(self.folder / "data", "--port", self._port)
        )

    def stop_intently(self):
        self._serving.close()

    def visit(self, path, user=None):
        """A new browser at this page."""
        context = self._browser.new_context(base_url=self.site.url)
        context.route(re.compile(r"^https?://(?!127\.0\.0\.1)"), lambda route: route.abort())
        context.set_default_timeout(60_000)
        if user:
            context.request.post(
                "/wp-login.php", form={"log": user, "pwd": PASSWORD}, max_redirects=0
            )
        page = context.new_page()
        page.goto(path)
        return page

    def id_of(self, sku):
        return self.catalog.product_of(sku)

    def events(self):
        self._beside_playwright(drain, self.storage)
        return Archive(self.storage).scan().collect().sort("position")

    def earnings(self):
        self.events()
        self._beside_playwright(credit, self.storage, now())
        report = earnings(self.storage, 2, now())
        return report.clicks, report.bought, report.revenue

    def bought(self, order):
        """The lines of an order, in any of its versions, that a training would learn from."""
        events = standing_events(nw.from_native(self.events().lazy()), self.catalog).events
        own = pl.col("order_id").str.contains(f"^{order}(/|$)")
        lines = events.to_native().filter(own).collect()
        return Counter(map(self.catalog.product_of, lines["item_id"]))

    def _beside_playwright(self, task, *arguments):
        """Its event loop has this thread."""
        with ThreadPoolExecutor(1) as thread:
            thread.submit(task, *arguments).result()


@pytest.fixture(scope="session")
def database(tmp_path_factory):
    wordpress_dir()
    with mariadb(tmp_path_factory.mktemp("mariadb")) as socket:
        yield socket


@pytest.fixture(scope="module", params=KINDS)
def shop(request, tmp_path_factory, database, browser):
    with connected(
        request.param, tmp_path_factory.mktemp(request.param), database, browser
    ) as shop:
        yield shop
        ours = [one for one in shop.site.log.read_text().splitlines() if "plugins/intently" in one]
        assert ours == []


@contextmanager
def connected(kind, folder, database, browser):
    expect.set_options(timeout=60_000)
    site = Site(folder, database)
    if not (site.root / "wp-content/themes" / KINDS[kind].split("'")[1]).exists():
        pytest.skip("WORDPRESS_DIR lacks the theme")
    with ExitStack() as stack:
        stack.enter_context(site.serving())
        shop = Shop(kind, folder, site, browser, stack)
        _open(shop)
        _import_exports(shop)
        shop.start_intently()
        _install(shop)
        yield shop


def _open(shop):
    shop.site.log.touch()
    shop.php("activate_plugin('woocommerce/woocommerce.php');")
    shop.php(f"open_shop({KINDS[shop.kind]});")
    shop.php(f"stock_shop({PRODUCTS}, {SHIRTS});")
    shop.php(f"wc_create_new_customer('customer@shop.test', 'customer', '{PASSWORD}');")
    shop.past = shop.php(f"""return [
        'many' => array_map(
            fn($n) => order(["mug-$n" => 1, "teapot-$n" => 1], 'completed', "g$n@shop.test", $n),
            range(1, {ORDERS})),
        'sizes' => order(['shirt-1-S' => 1, 'shirt-1-L' => 2, 'Rug' => 1], 'completed'),
        'cancelled' => order(['Lamp' => 1], 'cancelled'),
        'unpaid' => order(['Lamp' => 1], 'pending'),
    ];""")


def _import_exports(shop):
    """As an owner who tried Intently with files first. One product has been deleted since, and one
    order cancelled."""
    products, orders, past = shop.folder / "products.csv", shop.folder / "orders.csv", shop.past
    products.write_text(shop.php("return export_products();"))
    shop.deleted = shop.php(
        "$id = id_of('shirt-2'); wc_get_product($id)->delete(true); return $id;"
    )
    lines = [(past["sizes"], sku) for sku in ("shirt-1-S", "shirt-1-L", "Rug")]
    lines += [(past["cancelled"], "Lamp"), (past["many"][0], "mug-1")]
    header = "Order Number,Order Status,Order Date,Email (Billing),SKU,Quantity (- Refund)\n"
    rows = (f"{order},Completed,2026-01-05 10:00,guest@shop.test,{sku},1\n" for order, sku in lines)
    orders.write_text(header + "".join(rows))
    assert import_files(shop.storage, [orders], products).archived_events == len(lines)


def _install(shop):
    (packed := shop.folder / "intently.zip").write_bytes(woocommerce_zip())
    page = shop.visit("/wp-admin/plugin-install.php?tab=upload", "owner")
    began = time.monotonic()
    page.locator("#pluginzip").set_input_files(packed)
    page.locator("#install-plugin-submit").click()
    page.get_by_role("link", name="Activate Plugin").click()
    page.get_by_role("link", name="Connect Intently").click()
    page.get_by_label("Address").fill(f"{shop.address}/console#overview")
    page.get_by_label("Connector key").fill(CONNECTOR)
    page.get_by_label("Related products and cross-sells").check()
    page.get_by_label("Track visitors without asking").check()
    page.get_by_role("button", name="Connect").click()
    expect(page.get_by_text("Intently is up to date")).to_be_visible(timeout=600_000)
    print(f"From the upload to a whole sync: {time.monotonic() - began:.0f} s")
    page.context.close()
