"""The first database. Like every revision, this is never edited once it is released."""

import sqlalchemy as sa
from alembic import op

revision, down_revision = "2", None

NAME = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "allowances",
        sa.Column("client", sa.BigInteger(), nullable=False),
        sa.Column("test", NAME, nullable=False),
        sa.Column("used", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("client", "test"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "catalog_absent",
        sa.Column("id", NAME, nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "catalog_deleted",
        sa.Column("id", NAME, nullable=False),
        sa.Column("product", NAME, nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sqlite_with_rowid=False,
    )
    op.create_index(
        op.f("ix_catalog_deleted_product"), "catalog_deleted", ["product"], unique=False
    )
    op.create_table(
        "catalog_items",
        sa.Column("position", SERIAL, autoincrement=False, nullable=False),
        sa.Column("id", NAME, nullable=False),
        sa.Column("product", NAME, nullable=False),
        sa.Column("fields", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("position"),
        sa.UniqueConstraint("id"),
    )
    op.create_index(op.f("ix_catalog_items_product"), "catalog_items", ["product"], unique=False)
    op.create_table(
        "catalog_logged",
        sa.Column("id", NAME, nullable=False),
        sa.Column("fields", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "catalog_names",
        sa.Column("name", NAME, nullable=False),
        sa.Column("item", NAME, nullable=False),
        sa.PrimaryKeyConstraint("name"),
        sqlite_with_rowid=False,
    )
    op.create_index(op.f("ix_catalog_names_item"), "catalog_names", ["item"], unique=False)
    op.create_table(
        "catalog_products",
        sa.Column("id", NAME, nullable=False),
        sa.Column("version", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sqlite_with_rowid=False,
    )
    op.create_index(
        op.f("ix_catalog_products_version"), "catalog_products", ["version"], unique=False
    )
    op.create_table(
        "claims",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("filed", sa.BigInteger(), nullable=False),
        sa.Column("list", sa.LargeBinary(), nullable=False),
        sa.Column("item", NAME, nullable=True),
        sa.Column("time", sa.BigInteger(), nullable=True),
        sa.Column("visitor", sa.LargeBinary(), nullable=True),
        sa.Column("customer", sa.LargeBinary(), nullable=True),
        sa.Column("counted", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "clicks",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("list", sa.LargeBinary(), nullable=False),
        sa.Column("product", NAME, nullable=False),
        sa.Column("time", sa.BigInteger(), nullable=False),
        sa.Column("tally", sa.BigInteger(), nullable=False),
        sa.Column("member", sa.LargeBinary(), nullable=True),
        sa.Column("visitor", sa.LargeBinary(), nullable=False),
        sa.Column("customer", sa.LargeBinary(), nullable=True),
        sa.Column("counted", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("list", "product"),
    )
    op.create_index(
        "clicks_by_customer",
        "clicks",
        ["customer", "product", "time", "id"],
        unique=False,
        sqlite_where=sa.text("customer IS NOT NULL"),
        postgresql_where=sa.text("customer IS NOT NULL"),
    )
    op.create_index(
        "clicks_by_guest",
        "clicks",
        ["visitor", "product", "time", "id"],
        unique=False,
        sqlite_where=sa.text("customer IS NULL"),
        postgresql_where=sa.text("customer IS NULL"),
    )
    op.create_index("clicks_by_time", "clicks", ["time"], unique=False)
    op.create_index(
        "clicks_by_visitor", "clicks", ["visitor", "product", "time", "id"], unique=False
    )
    op.create_table(
        "erasures",
        sa.Column("number", SERIAL, nullable=False),
        sa.Column("pseudonym", sa.LargeBinary(), nullable=False),
        sa.Column("until", sa.BigInteger(), nullable=False),
        sa.Column("made", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("number"),
    )
    op.create_table(
        "jobs",
        sa.Column("number", SERIAL, nullable=False),
        sa.Column("id", NAME, nullable=False),
        sa.Column("kind", NAME, nullable=False),
        sa.Column("status", NAME, nullable=False),
        sa.Column("progress", sa.Double(), nullable=False),
        sa.Column("stage", sa.Text(), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("started_at", sa.BigInteger(), nullable=True),
        sa.Column("ended_at", sa.BigInteger(), nullable=True),
        sa.Column("request", sa.Text(), nullable=False),
        sa.Column("attempt", sa.Integer(), nullable=False),
        sa.Column("results", NAME, nullable=True),
        sa.Column("erasures", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("number"),
        sa.UniqueConstraint("id"),
    )
    op.create_index(op.f("ix_jobs_status"), "jobs", ["status"], unique=False)
    op.create_table(
        "leases",
        sa.Column("name", NAME, nullable=False),
        sa.Column("holder", NAME, nullable=False),
        sa.Column("beat", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "lists",
        sa.Column("id", sa.LargeBinary(), nullable=False),
        sa.Column("time", sa.BigInteger(), nullable=False),
        sa.Column("expires", sa.BigInteger(), nullable=False),
        sa.Column("tally", sa.BigInteger(), nullable=False),
        sa.Column("items", sa.LargeBinary(), nullable=False),
        sa.Column("member", sa.LargeBinary(), nullable=True),
        sa.Column("shown", sa.Boolean(), nullable=False),
        sa.Column("reported", sa.Boolean(), nullable=False),
        sa.Column("counted", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(op.f("ix_lists_expires"), "lists", ["expires"], unique=False)
    op.create_table(
        "logins",
        sa.Column("customer", sa.LargeBinary(), nullable=False),
        sa.Column("visitor", sa.LargeBinary(), nullable=False),
        sa.Column("time", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("customer", "visitor"),
        sqlite_with_rowid=False,
    )
    op.create_index(op.f("ix_logins_time"), "logins", ["time"], unique=False)
    op.create_table(
        "members",
        sa.Column("test", NAME, nullable=False),
        sa.Column("member", sa.LargeBinary(), nullable=False),
        sa.Column("arm", NAME, nullable=False),
        sa.Column("time", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("test", "member"),
        sqlite_with_rowid=False,
    )
    op.create_index(op.f("ix_members_time"), "members", ["time"], unique=False)
    op.create_table(
        "proxies",
        sa.Column("client", SERIAL, autoincrement=False, nullable=False),
        sa.PrimaryKeyConstraint("client"),
    )
    op.create_table(
        "purchases",
        sa.Column("key", SERIAL, autoincrement=False, nullable=False),
        sa.Column("time", sa.BigInteger(), nullable=False),
        sa.Column("product", NAME, nullable=True),
        sa.Column("amount", sa.Double(), nullable=False),
        sa.Column("list", sa.LargeBinary(), nullable=True),
        sa.Column("visitor", sa.LargeBinary(), nullable=False),
        sa.Column("customer", sa.LargeBinary(), nullable=True),
        sa.Column("page", sa.LargeBinary(), nullable=True),
        sa.Column("source", sa.BigInteger(), nullable=True),
        sa.Column("counted", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("key"),
    )
    op.create_index(op.f("ix_purchases_time"), "purchases", ["time"], unique=False)
    op.create_table(
        "snapshots",
        sa.Column("number", SERIAL, nullable=False),
        sa.Column("id", NAME, nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("events", sa.BigInteger(), nullable=False),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("number"),
        sa.UniqueConstraint("id"),
    )
    op.create_table(
        "state",
        sa.Column("name", NAME, nullable=False),
        sa.Column("version", sa.BigInteger(), nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "tallies",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("day", sa.BigInteger(), nullable=False),
        sa.Column("placement", NAME, nullable=False),
        sa.Column("test", NAME, nullable=False),
        sa.Column("arm", NAME, nullable=False),
        sa.Column("served", sa.BigInteger(), nullable=False),
        sa.Column("shown", sa.BigInteger(), nullable=False),
        sa.Column("reported", sa.BigInteger(), nullable=False),
        sa.Column("clicks", sa.BigInteger(), nullable=False),
        sa.Column("bought", sa.BigInteger(), nullable=False),
        sa.Column("revenue", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("day", "placement", "test", "arm"),
    )
