"""Keeping a record of the tests that placements declare with their own `arms`."""

from collections.abc import Iterator

import sqlalchemy as sa

from intently.app.editor.shown import all_placements
from intently.core.fields import MINUTE, to_datetime
from intently.core.merchandising import Arm, Placement
from intently.core.placements.split import splits_of
from intently.core.shop import Shop
from intently.storage.database.earnings import members, tallies
from intently.storage.database.experiments import Record, experiments
from intently.storage.database.merchandising import Stored, last_changes
from intently.storage.database.state import lock
from intently.storage.storage import Storage

_RESTART = 15 * MINUTE
_ENDING = "stopped_at", "stopped_by", "adopted", "change"


def placements_of(stored: Stored, shop: Shop) -> dict[str, Placement]:
    """Every placement that a request can name."""
    return all_placements(stored.beside(shop).placements)


def follow(storage: Storage, time: int) -> None:
    """Bring the records in line with what runs, since a placement's own arms change that too."""
    with storage.database.reading() as connection:
        if not any(_outdated(connection, storage.settings, time)):
            return
    with storage.database.writing() as connection:
        lock(connection, Stored.NAME)
        for record in list(_outdated(connection, storage.settings, time)):
            record.save(connection)


def _outdated(connection: sa.Connection, shop: Shop, time: int) -> Iterator[Record]:
    """The records that must be written, as they should be."""
    stored, day = Stored.load(connection), f"{to_datetime(time):%Y-%m-%d}"
    placements = placements_of(stored, shop)
    splits = {
        one.id: (name, one) for name, one in splits_of(placements, stored.experiments).items()
    }
    running = {one.id: one for one in Record.find(connection, stopped_at=None)}
    for record in running.values():
        # One whose placement has left the settings waits for it, or to be stopped.
        waits = any(one.id == record.id for one in stored.experiments.values())
        if record.id not in splits and not waits:
            yield record.model_copy(update={"stopped_at": max(time, record.started_at)})
        elif not record.note and placements.get(record.placement) != record.tested:
            note = f"Its placement changed around {day}, so the result mixes before and after."
            yield record.model_copy(update={"note": note})
    for id_ in splits.keys() - running.keys():
        name, split = splits[id_]
        if found := Record.find(connection, id=id_):
            # During a rolling restart, processes with the old and the new file take turns here.
            paused = time - (found[0].stopped_at or time) > _RESTART
            said = f"It was interrupted, and resumed around {day}." if paused else found[0].note
            again = {"arms": split.given, "tested": placements[name], "note": said}
            yield found[0].model_copy(update=again | dict.fromkeys(_ENDING))
            continue
        in_file = name in shop.placements
        change = None if in_file else last_changes(connection, "placement", [name]).get(name)
        first = connection.scalar(sa.select(sa.func.min(members.c.time)).filter_by(test=id_))
        yield Record(
            id=id_,
            placement=name,
            source="file" if in_file else "database",
            arms=split.given,
            tested=placements[name],
            author=change.author if change else None,
            started_at=min(first or time, time),
        )
    yield from _unrecorded(connection, set(splits))


def _unrecorded(connection: sa.Connection, running: set[str]) -> Iterator[Record]:
    """Tests that ended before they were recorded, of which the ledger still has visitors."""
    unknown = sa.select(tallies.c.test, tallies.c.placement).distinct()
    unknown = unknown.where(tallies.c.test.not_in([*running, ""]))
    unknown = unknown.where(tallies.c.test.not_in(sa.select(experiments.c.id)))
    for id_, placement in connection.execute(unknown).all():
        times = sa.select(sa.func.min(members.c.time), sa.func.max(members.c.time))
        first, last = connection.execute(times.filter_by(test=id_)).one()
        if first is not None:
            arms = sa.select(tallies.c.arm).filter_by(test=id_).distinct().order_by("arm")
            yield Record(
                id=id_,
                placement=placement,
                source="file",
                arms=dict.fromkeys(connection.scalars(arms), Arm()),
                started_at=first,
                stopped_at=last,
                note="Its arms' settings were not recorded, so the first by name is the control.",
            )
