"""A finished replay's files, which are written without the people who have been erased."""

import json
from contextlib import suppress
from dataclasses import replace

import polars as pl

from intently.app.jobs.job import CASES, REPORT, RESULT
from intently.offline.cases.history import NoCases
from intently.offline.replay.report.page import render
from intently.offline.replay.result import CASES as CASE_COLUMNS
from intently.offline.replay.result import Replay, Result
from intently.storage.database.erasures import read_erasures
from intently.storage.database.jobs import Jobs, StoredJob

TITLES = "titles.json"  # for writing the report again


def save(jobs: Jobs, job: StoredJob, replay: Replay) -> None:
    """Make a replay the job's results, unless the job has changed since it was read.

    If someone is erased while the files are written, they are written again.
    """
    while jobs.is_unchanged(job):
        erasures = read_erasures(jobs.storage)
        # A case has no time, so the later cases of a person who came back go too.
        erased = list(filter(erasures.erased_at, replay.cases["visitor_id"].unique()))
        replay = replace(replay, cases=replay.cases.filter(~pl.col("visitor_id").is_in(erased)))
        if replay.cases.is_empty():
            raise NoCases("Everyone in this replay's cases has been erased.")
        with jobs.storage.scratch() as folder:
            (folder / RESULT).write_text(replay.result.model_dump_json(), encoding="utf-8")
            (folder / TITLES).write_text(json.dumps(replay.titles), encoding="utf-8")
            (folder / REPORT).write_text(render(replay), encoding="utf-8")
            replay.cases.write_parquet(folder / CASES)
            jobs.finish(job, folder, erasures)


def save_again(jobs: Jobs, job: StoredJob) -> None:
    """Take those who were erased since out of a saved replay. If nobody is left, delete it."""
    titles = {}
    with suppress(FileNotFoundError):  # the report then shows ids
        titles = json.loads(jobs.result(job, TITLES).read_bytes())
    result = Result.model_validate_json(jobs.result(job, RESULT).read_bytes())
    # The cases of an earlier release lack the later columns.
    cases = pl.concat(
        [pl.DataFrame(schema=CASE_COLUMNS), pl.read_parquet(jobs.result(job, CASES))],
        how="diagonal",
    )
    try:
        save(jobs, job, Replay(result, cases, titles))
    except NoCases:
        jobs.delete(job)
