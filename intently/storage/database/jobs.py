"""The jobs of a data folder, shared by any number of API processes and workers.

`jobs/work/ID` has a job's uploads and scratch files until it ends; `jobs/results/ID` stays
until the job expires.
Whoever fills or runs a work folder holds it, so `sweep` can tell what a dead process left.
"""

import secrets
import shutil
import sqlite3
from pathlib import Path

from intently.app.jobs.job import Job, Kind, Status
from intently.core.fields import now, to_datetime
from intently.settings import Settings
from intently.storage.database.leases import Hold, take_hold
from intently.storage.files import open_database, sync, transaction

FORMAT = 1
CUT_OFF = "The job was cut off: its worker stopped while it ran. Submit it again."

_SCHEMA = """
CREATE TABLE jobs (
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    status TEXT NOT NULL DEFAULT 'queued',
    progress REAL NOT NULL DEFAULT 0,
    stage TEXT,
    error TEXT,
    created_at INTEGER NOT NULL,
    started_at INTEGER,
    ended_at INTEGER,
    request TEXT NOT NULL
);
CREATE INDEX queued_jobs ON jobs (number) WHERE status = 'queued'
"""
_SELECT = f"SELECT {', '.join(Job.model_fields)} FROM jobs"
_QUEUED = "SELECT id FROM jobs WHERE status = 'queued' ORDER BY number"


class Jobs:
    """Every method may wait for the disk: keep them off an event loop."""

    def __init__(self, settings: Settings) -> None:
        self._db = open_database(settings.path("jobs.db"), _SCHEMA, FORMAT)
        self._db.execute("PRAGMA secure_delete = ON")  # an error may quote a row of a log
        self._db.row_factory = sqlite3.Row
        self._work = settings.path("jobs").absolute() / "work"
        self._results = self._work.with_name("results")
        for folder in (self._work, self._results):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    def close(self) -> None:
        self._db.close()

    def work(self, job_id: str) -> Path:
        return self._work / job_id

    def results(self, job_id: str) -> Path:
        return self._results / job_id

    def get(self, job_id: str) -> Job | None:
        row = self._db.execute(f"{_SELECT} WHERE id = ?", (job_id,)).fetchone()
        return _job(row) if row else None

    def status(self, job_id: str) -> Status | None:
        return job.status if (job := self.get(job_id)) else None

    def latest(self, kind: Kind, limit: int, offset: int = 0) -> list[Job]:
        query = f"{_SELECT} WHERE kind = ? ORDER BY number DESC LIMIT ? OFFSET ?"
        return [_job(row) for row in self._db.execute(query, (kind, limit, offset))]

    def request(self, job_id: str) -> tuple[Kind, str]:
        query = "SELECT kind, request FROM jobs WHERE id = ?"
        kind, request = self._db.execute(query, (job_id,)).fetchone()
        return kind, request

    def prepare(self) -> Hold:
        """A work folder to fill. Unless it is submitted, it is swept once released."""
        folder = self.work(secrets.token_hex(8))
        with transaction(self._db):  # so that no sweep finds it before it is held
            folder.mkdir()
            hold = take_hold(folder)
        assert hold
        return hold

    def submit(self, hold: Hold, kind: Kind, request: str) -> None:
        sync(hold.folder)
        sync(self._work)
        self._db.execute(
            "INSERT INTO jobs (id, kind, request, created_at) VALUES (?, ?, ?, ?)",
            (hold.job_id, kind, request, now()),
        )

    def add(self, kind: Kind, request: str) -> str:
        """Submit a job that has no files."""
        hold = self.prepare()
        try:
            self.submit(hold, kind, request)
        finally:
            hold.release()
        return hold.job_id

    def claim(self) -> Hold | None:
        """Start the job that has waited longest."""
        if not self._db.execute(_QUEUED).fetchall():
            return None
        with transaction(self._db):
            for (job_id,) in self._db.execute(_QUEUED).fetchall():
                self.work(job_id).mkdir(exist_ok=True)  # a backup may have left it out
                if hold := take_hold(self.work(job_id)):
                    query = "UPDATE jobs SET status = 'running', started_at = ? WHERE id = ?"
                    self._db.execute(query, (now(), job_id))
                    return hold
        return None

    def advance(self, job_id: str, stage: str, progress: float) -> None:
        self._db.execute(
            "UPDATE jobs SET stage = ?, progress = max(progress, ?)"
            " WHERE id = ? AND status = 'running'",
            (stage, progress, job_id),
        )

    def end(self, job_id: str, status: Status, error: str | None = None) -> None:
        """A job ends once: of a cancel and a result that cross, the first stands."""
        whole = ", progress = 1, stage = NULL" if status == "done" else ""
        self._db.execute(
            f"UPDATE jobs SET status = ?, error = ?, ended_at = ?{whole}"
            " WHERE id = ? AND ended_at IS NULL",
            (status, error, now(), job_id),
        )

    def cut_off(self, error: str) -> None:
        """Fail every job that has not ended."""
        for (job_id,) in self._db.execute("SELECT id FROM jobs WHERE ended_at IS NULL").fetchall():
            self.end(job_id, "failed", error)

    def expire(self, before: int) -> None:
        """Delete the jobs that were submitted before this time, with their uploads and results."""
        if self._db.execute("SELECT 1 FROM jobs WHERE created_at < ?", (before,)).fetchall():
            self._db.execute("DELETE FROM jobs WHERE created_at < ?", (before,))
            self.sweep()
        for folder in list(self._results.iterdir()):
            if not self.status(folder.name):
                shutil.rmtree(folder, ignore_errors=True)

    def with_file(self, name: str) -> list[str]:
        """The ids of the jobs, ended or not, whose results hold this file."""
        return [path.parent.name for path in self._results.glob(f"*/{name}")]

    def delete(self, job_id: str) -> None:
        self._db.execute("DELETE FROM jobs WHERE id = ?", (job_id,))
        shutil.rmtree(self.results(job_id), ignore_errors=True)

    def sweep(self) -> None:
        """Fail the jobs that nobody is running any more, and delete the files that none needs."""
        for folder in list(self._work.iterdir()):
            if not folder.is_dir() or self.status(folder.name) == "queued":
                continue
            with transaction(self._db):
                # Asked again, under the hold: an upload may have become a job since.
                hold = take_hold(folder)
                if hold and self.status(folder.name) == "queued":
                    hold.release()
                    continue
                if hold:
                    self.end(hold.job_id, "failed", CUT_OFF)
            if hold:
                if self.status(hold.job_id) != "done":
                    shutil.rmtree(self.results(hold.job_id), ignore_errors=True)
                shutil.rmtree(folder, ignore_errors=True)  # the next sweep tries again
                hold.release()


def _job(row: sqlite3.Row) -> Job:
    fields = dict(row)
    times = {name: to_datetime(at) for name, at in fields.items() if name.endswith("_at") and at}
    return Job(**fields | times)
