"""The schema's history, in Alembic's form. Revision N is the stored format N."""

from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError

from intently.core.errors import UserError

_MIGRATING = 0x696E74656E746C79  # any number that no other program locks


def migrate(connection: sa.Connection) -> None:
    """Bring a database, or an empty one, to the latest revision, in the caller's transaction."""
    if connection.dialect.name == "postgresql":  # replicas may start at the same moment
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATING)))
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    try:
        command.upgrade(config, "head")
    except CommandError:
        raise UserError(
            "The database is from a later release of Intently. Use that release, or a later one."
        ) from None
