"""Shop platforms' product exports, as data. To add one, describe it in a file and list it here."""

from intently.offline.logs.platforms.bigcommerce import BIGCOMMERCE, BIGCOMMERCE_LEGACY
from intently.offline.logs.platforms.ecwid import ECWID
from intently.offline.logs.platforms.magento import MAGENTO, MAGENTO_1
from intently.offline.logs.platforms.merchant import MERCHANT
from intently.offline.logs.platforms.opencart import OPENCART
from intently.offline.logs.platforms.prestashop import (
    PRESTASHOP,
    PRESTASHOP_LIST,
    PRESTASHOP_LIST_TRANSLATED,
)
from intently.offline.logs.platforms.shopify import SHOPIFY
from intently.offline.logs.platforms.shopware import SHOPWARE, SHOPWARE_5
from intently.offline.logs.platforms.squarespace import SQUARESPACE
from intently.offline.logs.platforms.usual import VARIANT_TABLE
from intently.offline.logs.platforms.wix import WIX
from intently.offline.logs.platforms.woocommerce import WOOCOMMERCE, WOOCOMMERCE_TRANSLATED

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
