"""The ledger of lists, clicks and purchases, and the rule that credits one to the other.

The worker files facts in any order, and credit is worked out from them when it is asked for.
People appear only as pseudonyms. Every fact has a natural key, so filing it again changes nothing.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa
from pydantic import Field

from intently.core.fields import DAY
from intently.storage.database.connection import Database
from intently.storage.database.schema import Name, Serial, metadata
from intently.storage.database.state import Document

# From a list to its click, and from a click to its purchase.
WINDOW = 7 * DAY


class Credited(Document, name="earnings"):
    """How far the ledger has followed the archive and the erasures."""

    position: int = 0
    imports: list[int] = Field(default_factory=list)
    erasures: int = 0
    latest_time: int = 0  # of any round so far
    has_currencies: bool = False  # format 2 filed purchases without theirs
    purged: int = 0  # the events that had left the archive when `sales` last followed it


def _required(name: str, kind: Any, **more: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, **more)


COUNTS = "served", "shown", "reported", "clicks", "bought", "revenue"

# Daily totals, which name nobody and stay. A click is added only when it leaves `clicks`.
tallies = sa.Table(
    "tallies",
    metadata,
    _required("id", Serial, primary_key=True),
    _required("day", sa.BigInteger),
    _required("placement", Name),
    _required("test", Name),
    _required("arm", Name),
    _required("served", sa.BigInteger, default=0),
    _required("shown", sa.BigInteger, default=0),
    _required("reported", sa.BigInteger, default=0),  # known as shown by more than a click
    _required("clicks", sa.BigInteger, default=0),
    _required("bought", sa.BigInteger, default=0),
    # Only from formats 1 and 2, which kept no currency. Later revenue is in `subtotals`.
    _required("revenue", sa.Double, default=0),
    sa.UniqueConstraint("day", "placement", "test", "arm"),
)

# The kinds of subtotal: the money of all of a tally's lists, and the figures of a rule or product.
LISTS, RULE, PRODUCT = "lists", "rule", "product"
SUBTOTALS = "served", "clicks", "bought", "revenue", "refunded"
NAME_SEPARATOR = "\x1f"  # no name holds a control character

# Counts are in the row whose currency is empty, with the money whose currency nobody named.
subtotals = sa.Table(
    "subtotals",
    metadata,
    _required("kind", Name, primary_key=True),
    _required("tally", sa.BigInteger, primary_key=True),
    _required("name", Name, primary_key=True),
    _required("currency", Name, primary_key=True),
    _required("served", sa.BigInteger),
    _required("clicks", sa.BigInteger),
    _required("bought", sa.BigInteger),
    _required("revenue", sa.Double),  # after refunds
    _required("refunded", sa.Double),
    sqlite_with_rowid=False,
)

# The purchases that are in a tally, for a refund that comes later. They name nobody, and each
# stays for as long as the archive has its purchase.
sales = sa.Table(
    "sales",
    metadata,
    _required("key", Serial, primary_key=True, autoincrement=False),
    _required("click", sa.BigInteger, index=True),  # the least key among one click's purchases
    _required("tally", sa.BigInteger),
    _required("product", Name),
    sa.Column("rules", sa.Text),
    _required("currency", Name),
    _required("amount", sa.Double),
    _required("refunded", sa.Double),
)

# Lists that can still be clicked. One past its client's allowance is kept but not `counted`,
# since the shop's own order may still follow from it.
lists = sa.Table(
    "lists",
    metadata,
    _required("id", sa.LargeBinary, primary_key=True),
    _required("time", sa.BigInteger),
    _required("expires", sa.BigInteger, index=True),
    _required("tally", sa.BigInteger),
    _required("items", sa.LargeBinary),
    sa.Column("member", sa.LargeBinary),  # the visitor, in a split test
    _required("shown", sa.Boolean),
    _required("reported", sa.Boolean),
    _required("counted", sa.Boolean, default=True),
    sa.Column("rules", sa.Text),  # JSON: for an item, the rules that put it forward
)

# Clicks and showings (which have no item) whose list has not been filed yet.
claims = sa.Table(
    "claims",
    metadata,
    _required("id", Serial, primary_key=True),
    _required("filed", sa.BigInteger),
    _required("list", sa.LargeBinary),
    sa.Column("item", Name),
    sa.Column("time", sa.BigInteger),
    sa.Column("visitor", sa.LargeBinary),
    sa.Column("customer", sa.LargeBinary),
    _required("counted", sa.Boolean, default=True),
)

_GUEST, _CUSTOMER = sa.text("customer IS NULL"), sa.text("customer IS NOT NULL")
_IN_ORDER = "product", "time", "id"

clicks = sa.Table(
    "clicks",
    metadata,
    _required("id", Serial, primary_key=True),
    _required("list", sa.LargeBinary),
    _required("product", Name),
    _required("time", sa.BigInteger),
    _required("tally", sa.BigInteger),
    sa.Column("member", sa.LargeBinary),
    _required("visitor", sa.LargeBinary),
    sa.Column("customer", sa.LargeBinary),
    _required("counted", sa.Boolean, default=True),
    sa.Column("rules", sa.Text),  # those that put the product forward
    sa.UniqueConstraint("list", "product"),
    # With these, a purchase finds its last click without reading the others.
    sa.Index("clicks_by_visitor", "visitor", *_IN_ORDER),
    sa.Index(
        "clicks_by_guest", "visitor", *_IN_ORDER, sqlite_where=_GUEST, postgresql_where=_GUEST
    ),
    sa.Index(
        "clicks_by_customer",
        "customer",
        *_IN_ORDER,
        sqlite_where=_CUSTOMER,
        postgresql_where=_CUSTOMER,
    ),
    sa.Index("clicks_by_time", "time"),
)

# Every purchase, since a split test compares them all.
purchases = sa.Table(
    "purchases",
    metadata,
    _required("key", Serial, primary_key=True, autoincrement=False),
    _required("time", sa.BigInteger, index=True),
    sa.Column("product", Name),  # null once it is in a tally
    _required("amount", sa.Double),
    sa.Column("list", sa.LargeBinary),
    _required("visitor", sa.LargeBinary),
    sa.Column("customer", sa.LargeBinary),
    sa.Column("page", sa.LargeBinary),  # the visitor of the page that reported it
    sa.Column("source", sa.BigInteger),  # the import; null while only a page has reported it
    _required("counted", sa.Boolean, default=True),
    _required("currency", Name, server_default=""),  # empty if nobody named it
    _required("refunded", sa.Double, server_default="0"),  # the share of `amount`, from 0 to 1
)
KEPT = purchases.c.amount * (1 - purchases.c.refunded)
STANDS = purchases.c.counted & (purchases.c.refunded < 1)

# The browsers that a customer was logged in with.
logins = sa.Table(
    "logins",
    metadata,
    _required("customer", sa.LargeBinary, primary_key=True),
    _required("visitor", sa.LargeBinary, primary_key=True),
    _required("time", sa.BigInteger, index=True),
    sqlite_with_rowid=False,
)

# The visitors in each split test, since their first list.
members = sa.Table(
    "members",
    metadata,
    _required("test", Name, primary_key=True),
    _required("member", sa.LargeBinary, primary_key=True),
    _required("arm", Name),
    _required("time", sa.BigInteger, index=True),
    sqlite_with_rowid=False,
)

# What a client has used of its day's allowance: lists (`test` is empty), and a test's visitors.
allowances = sa.Table(
    "allowances",
    metadata,
    _required("client", sa.BigInteger, primary_key=True),
    _required("test", Name, primary_key=True),
    _required("used", sa.BigInteger),
    sqlite_with_rowid=False,
)

# Clients that are spared the allowance.
proxies = sa.Table(
    "proxies", metadata, _required("client", Serial, primary_key=True, autoincrement=False)
)


def subjects(product: str, rules: str | None) -> list[tuple[str, str]]:
    """The kind and name of each subtotal that a click counts for."""
    names = rules.split(NAME_SEPARATOR) if rules else []
    return [(PRODUCT, product), *((RULE, name) for name in names)]


@contextmanager
def reading(database: Database) -> Iterator[sa.Connection]:
    """A view for the queries below, which PostgreSQL would take longer to compile than to run."""
    with database.reading() as connection:
        if not database.is_sqlite:
            connection.exec_driver_sql("SET LOCAL jit = off")
        yield connection


# The rest are expressions for a query over `purchases`. They only look rows up by key, since for
# a join a planner might read a whole table for each purchase.

_ACCOUNT = sa.func.coalesce(purchases.c.customer, purchases.c.visitor)


def _about_purchase(column: sa.ColumnElement[Any]) -> sa.Select[Any]:
    return sa.select(column).correlate(purchases)


def _buyer_ids() -> sa.Subquery:
    """The ids by which the buyer may have been known before."""
    own = purchases.c.visitor, purchases.c.customer, purchases.c.page
    browsers = _about_purchase(logins.c.visitor).where(logins.c.customer == _ACCOUNT)
    return sa.union_all(*(_about_purchase(one.label("id")) for one in own), browsers).subquery()


def earning_click() -> sa.ColumnElement[int]:
    """The id of the click that earned the purchase, or null.

    That is the one on the list that it names, or else the buyer's last on that product. Another
    customer's click on a shared computer earns nothing.
    """
    buyer, bought = _buyer_ids(), purchases.c
    in_time = (
        sa.select(clicks.c.id)
        .where(clicks.c.product == bought.product)
        .where(clicks.c.time.between(bought.time - WINDOW, bought.time))
        .correlate_except(clicks)
    )

    def last(*whose: sa.ColumnElement[bool]) -> sa.ScalarSelect[int]:
        latest_first = clicks.c.time.desc(), clicks.c.id.desc()
        return in_time.where(*whose).order_by(*latest_first).limit(1).scalar_subquery()

    by_browser = sa.case(
        (bought.customer.is_(None), last(clicks.c.visitor == buyer.c.id)),
        else_=last(clicks.c.visitor == buyer.c.id, clicks.c.customer.is_(None)),
    )
    found = sa.union(
        _about_purchase(by_browser.label("id")).select_from(buyer),
        _about_purchase(last(clicks.c.customer == _ACCOUNT)),
    ).subquery()
    time = sa.select(clicks.c.time).where(clicks.c.id == found.c.id).scalar_subquery()
    latest = sa.select(found.c.id).order_by(time.desc().nulls_last(), found.c.id.desc()).limit(1)
    named = in_time.where(clicks.c.list == bought.list)
    return sa.func.coalesce(named.scalar_subquery(), latest.scalar_subquery())


def earned_by_click() -> sa.Subquery:
    """click, currency, amount, refunded and bought (0 or 1): a row for each click that counts and
    each currency that it earned. The currency is empty if it earned nothing."""
    own = purchases.c
    # A click counts if it is within its client's allowance, or if a purchase followed from it.
    either = sa.union_all(
        sa.select(
            earning_click().label("click"),
            own.currency,
            KEPT.label("amount"),
            (own.amount * own.refunded).label("refunded"),
            sa.case((STANDS, 1), else_=0).label("bought"),
        ).where(own.counted),
        sa.select(clicks.c.id, *map(sa.literal, ("", 0.0, 0.0, 0))).where(clicks.c.counted),
    ).subquery()
    sums = (sa.func.sum(one).label(one.name) for one in either.c["amount", "refunded"])
    groups = either.c["click", "currency"]
    bought = sa.func.max(either.c.bought).label("bought")
    return sa.select(*groups, *sums, bought).group_by(*groups).subquery()


def buying_member(test: str) -> sa.ColumnElement[bytes]:
    """The visitor of this split test for whom the purchase counts, or null.

    A customer may be in it with several browsers. It is the purchase's own if it names one, and
    else the one that joined last.
    """

    def joined(who: sa.ColumnElement[bytes]) -> sa.ScalarSelect[int]:
        before = sa.case((members.c.time <= purchases.c.time, members.c.time))
        found = sa.select(before).where(members.c.test == test, members.c.member == who)
        return found.correlate_except(members).scalar_subquery()

    own, buyer = sa.func.coalesce(purchases.c.page, purchases.c.visitor), _buyer_ids()
    ids = sa.select(buyer.c.id, joined(buyer.c.id).label("since")).subquery().c
    last = sa.select(ids.id).where(ids.since.is_not(None)).order_by(ids.since.desc(), ids.id)
    return sa.case((joined(own).is_not(None), own), else_=last.limit(1).scalar_subquery())
