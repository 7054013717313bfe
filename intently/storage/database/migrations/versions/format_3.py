"""Placements, rules, experiments and accounts; earnings by rule, product and currency."""

import sqlalchemy as sa
from alembic import op

revision, down_revision = "3", "2"

NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    _merchandising()
    _experiments()
    _accounts()
    _earnings()


def _merchandising() -> None:
    op.create_table(
        "changes",
        sa.Column("id", SERIAL, primary_key=True),
        sa.Column("step", sa.BigInteger, nullable=False, index=True),
        sa.Column("time", sa.BigInteger, nullable=False),
        sa.Column("author", sa.Text, nullable=False),
        sa.Column("kind", NAME, nullable=False),
        sa.Column("name", NAME, nullable=False),
        sa.Column("before", sa.Text, nullable=False),
        sa.Column("after", sa.Text, nullable=False),
        sa.Column("undoes", sa.BigInteger),
        sa.Index("changes_by_name", "kind", "name", "id"),
    )


def _experiments() -> None:
    op.create_table(
        "experiments",
        sa.Column("id", NAME, primary_key=True),
        sa.Column("placement", NAME, nullable=False),
        sa.Column("name", sa.Text),
        sa.Column("source", NAME, nullable=False),
        sa.Column("arms", sa.JSON, nullable=False),
        sa.Column("tested", sa.JSON),
        sa.Column("author", sa.Text),
        sa.Column("started_at", sa.BigInteger, nullable=False),
        sa.Column("stopped_by", sa.Text),
        sa.Column("stopped_at", sa.BigInteger),
        sa.Column("note", sa.Text),
        sa.Column("adopted", NAME),
        sa.Column("change", sa.BigInteger),
        sa.Column("totals", sa.Text),
    )


def _accounts() -> None:
    op.create_table(
        "accounts",
        sa.Column("key", NAME, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("password_hash", sa.Text, nullable=False),
        sa.Column("suspended", sa.Boolean, nullable=False),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.Column("signed_in_at", sa.BigInteger),
    )
    op.create_table(
        "account_sessions",
        sa.Column("token_hash", NAME, primary_key=True),
        sa.Column("account", NAME, nullable=False),
        sa.Column("started_at", sa.BigInteger, nullable=False),
        sa.Column("used_at", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "sign_in_attempts",
        sa.Column("key", NAME, primary_key=True),
        sa.Column("full_at", sa.BigInteger, nullable=False, index=True),
    )


def _earnings() -> None:
    for table in ("lists", "clicks"):
        op.add_column(table, sa.Column("rules", sa.Text()))
    op.add_column("purchases", sa.Column("currency", NAME, nullable=False, server_default=""))
    op.add_column(
        "purchases", sa.Column("refunded", sa.Double(), nullable=False, server_default="0")
    )
    op.create_table(
        "subtotals",
        sa.Column("kind", NAME, nullable=False),
        sa.Column("tally", sa.BigInteger(), nullable=False),
        sa.Column("name", NAME, nullable=False),
        sa.Column("currency", NAME, nullable=False),
        sa.Column("served", sa.BigInteger(), nullable=False),
        sa.Column("clicks", sa.BigInteger(), nullable=False),
        sa.Column("bought", sa.BigInteger(), nullable=False),
        sa.Column("revenue", sa.Double(), nullable=False),
        sa.Column("refunded", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("kind", "tally", "name", "currency"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "sales",
        sa.Column("key", SERIAL, autoincrement=False, nullable=False),
        sa.Column("click", sa.BigInteger(), nullable=False),
        sa.Column("tally", sa.BigInteger(), nullable=False),
        sa.Column("product", NAME, nullable=False),
        sa.Column("rules", sa.Text()),
        sa.Column("currency", NAME, nullable=False),
        sa.Column("amount", sa.Double(), nullable=False),
        sa.Column("refunded", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("key"),
    )
    op.create_index("ix_sales_click", "sales", ["click"])
