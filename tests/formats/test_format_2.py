"""A database and a backup of format 2 come whole into this format."""

import json
from contextlib import closing
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from intently.core.merchandising import Rule
from intently.offline.backup import MARKER
from intently.offline.restore import restore
from intently.settings import load_settings
from intently.storage.database import migrations
from intently.storage.database.connection import FILE, Database
from intently.storage.database.merchandising import changing, load_merchandising
from intently.storage.database.schema import REVISION
from intently.storage.objects import Folder
from intently.storage.storage import Storage
from intently.upgrade.folder import upgrade
from tests.formats.opening import copy_of
from tests.support.storage import storage_at


def rows_of(database):
    """Every table but the leases, as the database itself describes it."""
    with database.reading() as connection:
        (found := sa.MetaData()).reflect(connection)
        return {
            name: sorted(map(dict, connection.execute(table.select()).mappings()), key=str)
            for name, table in found.tables.items()
            if name != "leases"
        }


def test_postgresql_migrates_to_the_same_rows_as_sqlite(tmp_path, postgres):
    data, url = copy_of("format-2", tmp_path / "data"), postgres.new_database()
    with closing(Database.in_file(data / FILE)) as file:
        old = rows_of(file)
    engine = sa.create_engine(url.replace("://", "+psycopg://"), poolclass=sa.NullPool)
    with engine.begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(Path(migrations.__file__).parent))
        command.upgrade(config, "2")
        (tables := sa.MetaData()).reflect(connection)
        for table in tables.sorted_tables:
            if table.name != "alembic_version" and old.get(table.name):
                connection.execute(table.insert(), old[table.name])
    with storage_at(data) as one, storage_at(tmp_path / "other", database_url=url) as other:
        new = rows_of(one.database)
        assert rows_of(other.database) == new
    assert new["alembic_version"] == [{"version_num": REVISION}]
    assert all(len(new[name]) >= len(rows) for name, rows in old.items())


def test_a_backup_restores_and_takes_rules(tmp_path):
    backup = copy_of("format-2", tmp_path / "backup")
    names = set(Folder(backup).keys("")) - {"store.db", "keys.json", "erasures"}
    files = {name: (backup / name).stat().st_size for name in names}
    (backup / MARKER).write_text(json.dumps({"format": 2, "made": "2027-01-02", "files": files}))
    assert restore(backup, tmp_path / "new", backup / "erasures", upgrade).events > 100
    with Storage(load_settings(data=tmp_path / "new")) as storage:
        with changing(storage, "Ada") as stored:
            stored.rules["r"] = Rule(action="pin", item_id="mug-1", placements=["home"])
        assert list(load_merchandising(storage).rules) == ["r"]
