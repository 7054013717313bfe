import pytest

from intently.offline.ingest.importing import import_files
from intently.offline.progress import silent
from intently.offline.train.publish import train_and_publish
from intently.storage.database.jobs import Jobs
from tests.support.small_shop import write_files
from tests.support.storage import storage_at


@pytest.fixture
def jobs(storage):
    return Jobs(storage)


@pytest.fixture
def other(storage, storage_env, tmp_path):
    """The same shop as a second process has it: on another disk, where the storage allows."""
    with storage_at(tmp_path / ("other" if storage_env else "data"), storage_env) as other:
        yield other


@pytest.fixture
def first(storage, tmp_path):
    """The id of a snapshot of the small shop, which is current."""
    events, catalog = write_files(tmp_path / "files")
    import_files(storage, [events], catalog)
    return train_and_publish(storage, silent)[0]
