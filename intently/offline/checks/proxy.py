"""Whether the pages' visitors all seem to come from one address."""

from intently.core.fields import DAY
from intently.offline.archive.page_events import proxies
from intently.offline.checks.findings import date_of, judged
from intently.offline.frames import Frame
from intently.storage.snapshot_format import Finding


def unlisted_proxy(events: Frame) -> Finding:
    days = proxies(events).sort("day", descending=True)
    return judged(
        "unlisted_proxy",
        len(days) > 0,
        f"Days in a row on which one address had most of the pages' visitors: {len(days):,}.",
        "That is probably a proxy, a load balancer or a CDN. All its events count, so one client "
        "behind it can steer the lists. Add its address to `trusted_proxies`, and have it send "
        "X-Forwarded-For.",
        [
            f"{date_of(day * DAY)} ({visitors:,} visitors, {share:.0%})"
            for day, visitors, share in days.select("day", "visitors", "share").iter_rows()
        ],
        days=len(days),
    )
