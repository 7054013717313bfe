import pytest

from intently.app.jobs.queue import Jobs
from intently.app.settings import Settings


@pytest.fixture
def jobs(tmp_path):
    jobs = Jobs(Settings(data=tmp_path))
    yield jobs
    jobs.close()
