"""Every check, in the order of the report."""

from collections.abc import Sequence

import polars as pl

from intently.clock import now
from intently.offline.checks.clock import future_times, time_gaps
from intently.offline.checks.items import bought_never_viewed, missing_items, product_counts
from intently.offline.checks.outliers import bot_like_visitors, find_outliers, without
from intently.offline.checks.overlap import LogSource, covered_span
from intently.offline.checks.proxy import unlisted_proxy
from intently.offline.checks.size import too_little_data
from intently.offline.checks.views import crowded_views
from intently.offline.frames import Frame
from intently.storage.database.catalog import CatalogDatabase
from intently.storage.snapshot_format import Finding
from intently.storage.storage import Storage


def run_checks(
    events: Frame,
    catalog: CatalogDatabase,
    storage: Storage | None,
    sources: Sequence[LogSource],
    earlier: Sequence[LogSource] = (),
    outliers: pl.DataFrame | None = None,
) -> list[Finding]:
    """`events` came from `sources`; `earlier` is what the archive holds besides."""
    products, time = product_counts(events, catalog), now()
    outliers = find_outliers(events) if outliers is None else outliers
    return [
        missing_items(products, catalog),
        bought_never_viewed(products),
        crowded_views(events),
        bot_like_visitors(outliers),
        unlisted_proxy(events),
        covered_span(sources, earlier, storage),
        time_gaps(events, time),
        future_times(events, time),
        too_little_data(without(events, outliers)),
    ]
