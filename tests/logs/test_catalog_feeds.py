import gzip

import pytest

from intently.core.errors import UserError
from intently.offline.ingest.catalog.reading import read_catalog
from intently.offline.ingest.formats import xml_feed
from intently.offline.ingest.sheet import Account

pytestmark = pytest.mark.quick

GOOGLE = 'xmlns:g="http://base.google.com/ns/1.0"'
TAGS = """
<title><![CDATA[Tee & grün]]></title><description>Soft</description>
<g:id>shopify_US_81_42</g:id><g:item_group_id>81</g:item_group_id>
<g:price>1,500.00 USD</g:price><g:sale_price>15.00 USD</g:sale_price>
<g:shipping><g:country>US</g:country><g:price>4.00 USD</g:price></g:shipping>
<g:availability>out_of_stock</g:availability><g:color>red/white</g:color>
<g:product_type>Men &gt; Tops</g:product_type><g:product_type>Sale&gt;Tops</g:product_type>
"""
TSV = (
    "id\ttitle\tdescription\tlink\titem group id\tprice\tsale price\tshipping\tavailability\t"
    "color\tproduct type\n"
    "shopify_US_81_42\tTee & grün\tSoft\thttps://shop.example/tee\t81\t1,500.00 USD\t15.00 USD\t"
    "US:::4.00 USD\tout of stock\tred/white\tMen > Tops,Sale > Tops\n"
)
ATOM = (
    f'<feed xmlns="http://www.w3.org/2005/Atom" {GOOGLE}><title>Shop</title><entry>{TAGS}'
    '<id>urn:entry:1</id><link href="https://shop.example/tee"/></entry></feed>'
)


def rss(*items, encoding="UTF-8"):
    body = "\n".join(f"<item>{item}</item>" for item in items)
    return (
        f'<?xml version="1.0" encoding="{encoding}"?>\n'
        f'<rss version="2.0" {GOOGLE}><channel><title>Shop</title>{body}</channel></rss>'
    )


ITEM = f"{TAGS}<link>https://shop.example/tee</link>"


@pytest.fixture
def read(tmp_path):
    def items(content, account=None):
        (tmp_path / "feed").write_bytes(content.encode() if isinstance(content, str) else content)
        found = read_catalog(tmp_path / "feed", account=account)
        return [item.model_dump(exclude_unset=True) for item in found]

    return items


FORMS = {
    "rss": rss(ITEM),
    "atom": ATOM,
    "tsv": TSV,
    "gzip": gzip.compress(rss(ITEM).encode()),
    "gzipped tsv": gzip.compress(TSV.encode()),
    "empty lines first": "\n\n" + rss(ITEM),
    "byte-order mark": rss(ITEM).encode("utf-8-sig"),
    "utf-16": rss(ITEM, encoding="UTF-16").encode("utf-16"),
    "windows-1252": rss(ITEM, encoding="windows-1252").encode("cp1252"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_merchant_feed_gives_the_same_item(form, read):
    assert read(FORMS[form]) == [
        {
            "item_id": "shopify_US_81_42",
            "group_id": "81",
            "aliases": ["42"],
            "title": "Tee & grün",
            "description": "Soft",
            "url": "https://shop.example/tee",
            "price": 1500,
            "sale_price": 15,
            "sale_starts": None,
            "sale_ends": None,
            "currency": "USD",
            "available": False,
            "color": ["red", "white"],
            "category": ["Men > Tops", "Sale > Tops"],
        }
    ]


def test_a_sale_keeps_its_dates(read):
    period = "2001-02-24T13:00-0800/2001-02-28T15:30-0800"
    over = f"{ITEM}<g:sale_price_effective_date>{period}</g:sale_price_effective_date>"
    (item,) = read(rss(over))
    assert (item["price"], item["sale_price"]) == (1500, 15)
    assert (item["sale_starts"], item["sale_ends"]) == (
        "2001-02-24T21:00:00+00:00",
        "2001-02-28T23:30:00+00:00",
    )


def test_a_feed_in_which_no_item_has_a_sale_price_ends_the_sale(read):
    assert read(rss("<g:id>a</g:id><g:price>8 EUR</g:price>"))[0]["sale_price"] is None


def test_a_feed_is_read_in_the_code_page_that_it_declares(read):
    account = Account()
    feed = rss("<g:id>a</g:id><title>Łyżka</title>", encoding="ISO-8859-2").encode("iso8859-2")
    assert read(feed, account)[0]["title"] == account.word == "Łyżka"
    assert account.encoding == "iso8859-2"


def test_a_feed_of_stock_alone_clears_nothing(read):
    feed = rss("<g:id>a</g:id><g:availability>preorder</g:availability>")
    assert read(feed) == [{"item_id": "a", "available": True}]


def test_a_broken_item_is_listed_by_its_line(read):
    items = [f"<g:id>{n}</g:id><g:price>8 EUR</g:price>" for n in range(3000)]
    items[2500] = "<g:price>8 EUR</g:price>"
    account = Account()
    assert len(read(rss(*items), account)) == 2999
    assert account.broken_examples == ["line 2502, column item_id: every item needs it."]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('<!DOCTYPE rss [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><rss>&b;</rss>', "XML entities"),
        ('<!DOCTYPE rss [<!ENTITY a SYSTEM "other.txt">]><rss>&a;</rss>', "XML entities"),
        ('<!DOCTYPE rss SYSTEM "other.dtd"><rss/>', "another file"),
        ("<!DOCTYPE html><html><body>Not found</body></html>", "no product feed"),
        (rss(ITEM)[:-20], r"line \d+: the XML is broken or cut short"),
        (rss("<g:id>Ź</g:id>", encoding="klingon").encode("cp1250"), "--encoding"),
        (gzip.compress(rss(ITEM).encode())[:-20], "not a whole gzip file"),
        (rss("".join(f"<t{n}>1</t{n}>" for n in range(501))), "500 different tags"),
        (gzip.compress(rss("x" * 2 * xml_feed.MAX_ITEM_BYTES).encode()), "without the end"),
    ],
    ids=range(9),
)
def test_what_is_no_sound_feed_is_refused(content, message, read):
    with pytest.raises(UserError, match=message):
        read(content)
