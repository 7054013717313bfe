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
    pass


def _experiments() -> None:
    pass


def _accounts() -> None:
    pass


def _earnings() -> None:
    pass
