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
        sa.Column("step", sa.BigInteger),
        sa.Column("totals", sa.Text),
    )


def _accounts() -> None:
    pass


def _earnings() -> None:
    pass
