"""The first database."""

from importlib import import_module
from pathlib import Path

from alembic import op

from intently.storage.database.schema import metadata

revision, down_revision = "2", None


def upgrade() -> None:
    for file in Path(__file__).parents[2].glob("*.py"):
        import_module(f"intently.storage.database.{file.stem}")
    metadata.create_all(op.get_bind())
