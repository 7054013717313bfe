"""A finished replay's files, which are written without the people who have been erased."""

import json
from dataclasses import replace

import polars as pl

from intently.app.jobs.job import CASES, REPORT, RESULT
from intently.offline.cases.history import NoCases
from intently.offline.replay.report.page import render
from intently.offline.replay.result import Replay, Result
from intently.storage.database.erasures import Erasures
from intently.storage.database.jobs import Jobs
from intently.storage.files import sync

TITLES = "titles.json"  # for writing the report again; replays of earlier releases lack it


def save(jobs: Jobs, job_id: str, replay: Replay, erasures: Erasures) -> None:
    """Write a replay into its job's folder of results."""
    folder = jobs.results(job_id)
    (folder / RESULT).write_text(replay.result.model_dump_json(), encoding="utf-8")
    (folder / TITLES).write_text(json.dumps(replay.titles), encoding="utf-8")
    _write_cases(jobs, job_id, replay, erasures)


def save_again(jobs: Jobs, job_id: str, erasures: Erasures) -> None:
    """Take those who were erased since out of a saved replay. If nobody is left, delete it."""
    folder = jobs.results(job_id)
    titles = json.loads((folder / TITLES).read_bytes()) if (folder / TITLES).exists() else {}
    result = Result.model_validate_json((folder / RESULT).read_bytes())
    replay = Replay(result, pl.read_parquet(folder / CASES), titles)
    try:
        _write_cases(jobs, job_id, replay, erasures)
    except NoCases:
        jobs.delete(job_id)


def _write_cases(jobs: Jobs, job_id: str, replay: Replay, erasures: Erasures) -> None:
    """The cases, and the report that shows some of them.

    An erasure that is made meanwhile may not find these files, or may have its own work replaced
    by them. So they are written again until no erasure has crossed the writing.
    """
    folder, drafts, written = jobs.results(job_id), jobs.prepare(), None
    try:
        while (hidden := erasures.hidden()) is not written:
            # A case has no time, so the later cases of a person who came back go too.
            erased = list(filter(hidden.until_of, replay.cases["visitor_id"].unique()))
            replay = replace(replay, cases=replay.cases.filter(~pl.col("visitor_id").is_in(erased)))
            if replay.cases.is_empty():
                raise NoCases("Everyone whom this replay asked about has been erased.")
            (drafts.folder / REPORT).write_text(render(replay), encoding="utf-8")
            replay.cases.write_parquet(drafts.folder / CASES)
            if erasures.hidden() is hidden:
                for name in (REPORT, CASES):  # the cases last: they tell whether work is left
                    sync(drafts.folder / name)
                    (drafts.folder / name).replace(folder / name)
                written = hidden
        sync(folder)
    finally:
        drafts.release()
        jobs.sweep()
