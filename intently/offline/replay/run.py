"""One replay, from files or from the archive. It writes only to a scratch folder."""

from collections.abc import Iterator, Sequence
from contextlib import closing, nullcontext
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import narwhals as nw
import polars as pl

from intently.app.jobs.replay_spec import ReplaySpec
from intently.core.catalog.item import Item
from intently.core.fields import to_datetime
from intently.core.shop import DEFAULT_INTERNAL_FIELDS
from intently.offline.archive.archive import Archive
from intently.offline.archive.page_events import uncounted
from intently.offline.archive.repeats import standing_events
from intently.offline.cases.history import NoCases, order_history
from intently.offline.ingest.catalog.reading import read_catalog
from intently.offline.ingest.events.reading import read_logs
from intently.offline.ingest.formats.opening import expand
from intently.offline.ingest.sheet import Account
from intently.offline.progress import Report, silent
from intently.offline.replay import given_n, session, timeline
from intently.offline.replay.metrics import summarise
from intently.offline.replay.player import Player
from intently.offline.replay.result import Data, Replay, Result
from intently.offline.train.memory import latest_that_fit
from intently.settings import Settings, Training
from intently.storage.database.catalog import CatalogDatabase
from intently.storage.storage import Storage

_PROTOCOLS = {"timeline": timeline.play, "session": session.play, "given-n": given_n.play}


def replay(
    spec: ReplaySpec,
    settings: Settings,
    events: Sequence[Path] = (),
    catalog: Path | None = None,
    report: Report = silent,
    scratch: Path | None = None,
    storage: Storage | None = None,
) -> Replay:
    """With no event files, replay the storage's archive, with its catalog unless given one."""
    archive = Archive(storage) if storage and not events else None
    reading_log, reading_catalog, playing = report.split(8, 2, 90)
    with (
        TemporaryDirectory(prefix="intently-replay-", dir=scratch) as folder,
        archive.reading() if archive else nullcontext(),
    ):
        if not archive:
            log, logs = read_logs(expand(events, catalog), Path(folder), reading_log, spec.reading)
        else:
            log, logs = archived_events(archive), []
        notes = [note for one in logs for note in _notes(one.path, one.account)]
        items: list[Item] = []
        if catalog:
            items = list(read_catalog(catalog, reading_catalog, spec.reading, account := Account()))
            notes += _notes(catalog, account)
        logged = [item for one in logs for item in one.items]
        if storage and archive and not catalog:
            items, logged = archived_items(storage)
        products, limit = len(items) + len(logged), settings.training.memory_gb
        fitting = latest_that_fit("replay", nw.from_native(log), products, limit)
        notes += [fitting.note] if fitting.note else []
        found = replay_table(
            spec,
            settings.training,
            fitting.events.to_native(),
            items,
            Path(folder),
            playing,
            logged,
            settings.internal_fields,
        )
    found.result.notes[:0] = notes
    return found


def archived_events(archive: Archive) -> pl.LazyFrame:
    """Those that training counts. Collect them within `archive.reading()`."""
    return archive.scan().filter(~pl.col("key").is_in(uncounted(archive).implode()))


def archived_items(storage: Storage) -> tuple[list[Item], list[Item]]:
    """The shop's catalog, and what its logs said of items."""
    with closing(CatalogDatabase(storage)) as database:
        items = [Item.as_stored(fields) for fields in database.items()]
        return items, [Item.as_stored(fields) for fields in database.logged()]


def as_of_the_log(items: Sequence[Item], logged: Sequence[Item]) -> CatalogDatabase:
    """A catalog in memory, without today's availability: that was different at the log's time."""
    catalog = CatalogDatabase()
    catalog.put(item.model_copy(update={"available": None}) for item in items)
    catalog.put_logged(logged)
    return catalog


def history_of(events: pl.LazyFrame, catalog: CatalogDatabase) -> pl.DataFrame:
    """`order_history`, without the purchases that were repeated or refunded."""
    kept = standing_events(nw.from_native(events), catalog).events
    return order_history(kept.to_native(), catalog)


def _notes(path: Path, account: Account) -> Iterator[str]:
    yield from (f"{path.name}: {note}" for note in account.encoding_notes())
    if account.left_out:
        reasons = "; ".join(f"{why}: {rows:,}" for why, rows in account.left_out.most_common())
        yield f"{path.name}: of {account.rows:,} rows, these were left out. {reasons}."
    if account.broken:
        examples = " ".join(account.broken_examples)
        yield f"{path.name}: broken rows were skipped: {account.broken:,}. {examples}"


def replay_table(
    spec: ReplaySpec,
    training: Training,
    events: pl.LazyFrame,
    items: Sequence[Item],
    scratch: Path,
    report: Report = silent,
    logged: Sequence[Item] = (),
    internal_fields: Sequence[str] = DEFAULT_INTERNAL_FIELDS,
) -> Replay:
    # By default one thread, since with several the same seed gives different results.
    training = training.model_copy(update={"seed": spec.seed, "threads": training.threads or 1})
    with closing(as_of_the_log(items, logged)) as catalog:
        history = history_of(events, catalog)
        if history.is_empty():
            raise NoCases("There are no events to replay. Give a log, or import one first.")
        player = Player(spec, training, catalog, scratch, report, internal_fields)
        _PROTOCOLS[spec.protocol](history, player)
        if (items or logged) and spec.protocol != "given-n":
            player.note(
                "The catalog is taken as given, with every item available. Which items exist, "
                "and their attributes, is knowledge from after the training period."
            )
        cases, findings = player.cases(), player.findings
        rows, verdicts = summarise(cases, spec, findings.catalog_size)
        result = Result(
            protocol=spec.protocol,
            seed=spec.seed,
            version=version("intently"),
            spec=spec,
            training=training.model_dump(),
            data=_describe(history, items, logged),
            cut=None if findings.cut is None else to_datetime(findings.cut).isoformat(),
            results=rows,
            verdicts=verdicts,
            statistics=findings.statistics,
            suggested_options=given_n.suggested_options(rows, spec),
            notes=findings.notes,
        )
        described = catalog.products(catalog.product_ids()).items()
        titles = {name: title for name, one in described if (title := one.fields.get("title"))}
    return Replay(result, cases, titles)


def _describe(history: pl.DataFrame, items: Sequence[Item], logged: Sequence[Item]) -> Data:
    digest = sha256()
    for part in history.select(
        "timestamp", "type", "owner", "session", "item_id", "value"
    ).iter_slices():
        digest.update(part.write_csv(include_header=False).encode())
    for item in sorted([*items, *logged], key=lambda item: item.item_id):
        digest.update(item.model_dump_json(exclude_none=True, exclude={"available"}).encode())
    times = history["timestamp"]
    return Data(
        events=len(history),
        types=dict(history["type"].value_counts().sort("type").iter_rows()),
        visitors=history["person"].n_unique(),
        sessions=history["session"].n_unique(),
        items=history["item_id"].drop_nulls().n_unique(),
        catalog_items=len(items),
        first=to_datetime(times[0]).isoformat(),
        last=to_datetime(times[-1]).isoformat(),
        hash=digest.hexdigest()[:16],
    )
