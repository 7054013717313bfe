"""What the plug-in adds to the time that WordPress takes for a page.

    WORDPRESS_DIR=FOLDER python -m benchmarks.woocommerce [blocks|classic]

The shop is that of the plug-in's tests, with 5,000 simulated products. Rounds with the plug-in
active and inactive take turns, and each figure is a median.
"""

import re
import sys
import time
from collections import defaultdict
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import httpx

from tests.support.browser import chromium
from tests.woocommerce.conftest import connected
from tests.woocommerce.wordpress import mariadb

ROUNDS, TIMES = 4, 8
PLUGIN = "'intently/intently.php'"
DRAWING = "Drawing a product's lists"


def requests(shop, browser):
    """Each has a name, a path, and a form to post or None."""
    product, ids = "/product/mug-7/", [shop.id_of(f"lamp-{n}") for n in range(1, 5)]
    yield "A product", product, None
    yield "The shop's first page", "/shop/", None
    yield "Adding to the cart", "/?wc-ajax=add_to_cart", {"product_id": ids[0], "quantity": 1}
    yield "The cart", "/cart/", None
    slots = re.findall(r'data-intently-slot="(\w+)"', browser.get(product).text)
    yield DRAWING, product, {f"intently_lists[{slot}]": ",".join(ids) for slot in slots}


def measure(shop):
    spent = defaultdict(lambda: defaultdict(list))
    with httpx.Client(base_url=shop.site.url, trust_env=False, timeout=60) as browser:
        asked = list(requests(shop, browser))
        for active in [True, False] * ROUNDS:
            plugins = f"['woocommerce/woocommerce.php', {PLUGIN if active else ''}]"
            shop.php(f"update_option('active_plugins', {plugins});")
            for name, path, form in asked * TIMES:
                began = time.perf_counter()
                reply = browser.request("POST" if form else "GET", path, data=form)
                spent[name][active].append(time.perf_counter() - began)
                assert reply.is_success
                assert path != asked[0][1] or ("data-intently-slot" in reply.text) == active
    print("| Request | Without, ms | With, ms | More |\n|" + " --- |" * 4)
    for name, both in spent.items():
        without, with_it = (1000 * median(both[active]) for active in (False, True))
        print(f"| {name} | {without:.0f} | {with_it:.0f} | {with_it / without - 1:.0%} |")


if __name__ == "__main__":
    kind = sys.argv[1] if sys.argv[1:] else "blocks"
    with (
        TemporaryDirectory() as folder,
        mariadb(Path(folder)) as database,
        chromium() as browser,
        connected(kind, Path(folder), database, browser) as shop,
    ):
        measure(shop)
