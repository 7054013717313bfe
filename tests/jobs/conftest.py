import pytest

from intently.settings import Settings
from intently.storage.database.jobs import Jobs


@pytest.fixture
def jobs(tmp_path):
    jobs = Jobs(Settings(data=tmp_path))
    yield jobs
    jobs.close()
