"""A replay as one self-contained HTML page."""

import json
import re
from datetime import datetime
from functools import partial

from jinja2 import Environment, PackageLoader, StrictUndefined

from intently.app.jobs.advice import for_replay
from intently.offline.replay.report import glossary, plots, tables, verdicts
from intently.offline.replay.report.examples import examples
from intently.offline.replay.report.slices import main_slices
from intently.offline.replay.report.tables import percent
from intently.offline.replay.result import Replay


def render(replay: Replay) -> str:
    result = replay.result
    templates = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "thousands": "{:,}".format,
        "day": _day,
        "json": partial(json.dumps, indent=2, ensure_ascii=False),
        "percent": percent,
        "prose": _prose,
        "sentence": verdicts.sentence,
        "size_warning": verdicts.size_warning,
    }
    return templates.get_template("page.html").render(
        result=result,
        headline=verdicts.headline(result),
        slices=main_slices(result),
        protocol=glossary.protocol(result),
        measures=glossary.measures(result),
        strategies=glossary.strategies(result),
        predicts_views=glossary.predicts_views(result),
        featured=plots.featured(result),
        by_strategy=plots.by_strategy(result),
        by_known_events=plots.by_known_events(result),
        by_views=plots.by_views(replay),
        by_coverage=plots.by_coverage(result),
        examples=examples(replay),
        statistics=tables.statistics_tables(result),
        tables=tables.curve_tables(result) + tables.result_tables(result),
    )


def _prose(note: str) -> list[str]:
    """Text and code in turn. The reader may never have seen the command, so no flag is named."""
    return re.split(r"`([^`]+)`", for_replay(note))


def _day(time: str) -> str:
    moment = datetime.fromisoformat(time)
    return f"{moment.day} {moment:%B %Y}"
