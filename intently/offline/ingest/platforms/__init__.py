"""Shop platforms' product exports, as data. To add one, describe it in a file and list it here."""

from intently.offline.ingest.platforms.bigcommerce import BIGCOMMERCE, BIGCOMMERCE_LEGACY
from intently.offline.ingest.platforms.ecwid import ECWID
from intently.offline.ingest.platforms.magento import MAGENTO, MAGENTO_1
from intently.offline.ingest.platforms.opencart import OPENCART
from intently.offline.ingest.platforms.prestashop import (
    PRESTASHOP,
    PRESTASHOP_LIST,
    PRESTASHOP_LIST_TRANSLATED,
)
from intently.offline.ingest.platforms.shopify import SHOPIFY
from intently.offline.ingest.platforms.shopware import SHOPWARE, SHOPWARE_5
from intently.offline.ingest.platforms.squarespace import SQUARESPACE
from intently.offline.ingest.platforms.usual import MERCHANT, VARIANT_TABLE
from intently.offline.ingest.platforms.wix import WIX
from intently.offline.ingest.platforms.woocommerce import WOOCOMMERCE, WOOCOMMERCE_TRANSLATED

# A file is the first of these whose marks it has.
PLATFORMS = (
    SHOPIFY,
    WOOCOMMERCE,
    WOOCOMMERCE_TRANSLATED,
    MAGENTO,
    MAGENTO_1,
    PRESTASHOP,
    PRESTASHOP_LIST,
    PRESTASHOP_LIST_TRANSLATED,
    BIGCOMMERCE,
    BIGCOMMERCE_LEGACY,
    SHOPWARE,
    SHOPWARE_5,
    WIX,
    SQUARESPACE,
    ECWID,
    OPENCART,
    MERCHANT,
    VARIANT_TABLE,
)
