"""Starting and stopping experiments."""

import secrets

from pydantic import BaseModel, ConfigDict, Field, field_validator

from intently.app.experiments.records import placements_of
from intently.core.errors import FieldError
from intently.core.fields import Id
from intently.core.merchandising import Arms, Running
from intently.core.plan import Plans
from intently.core.shop import Shop
from intently.storage.database.experiments import Record
from intently.storage.database.merchandising import Stored, changing
from intently.storage.errors import Conflict
from intently.storage.storage import Storage


class NewExperiment(BaseModel):
    """A test of some arms on one placement."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    placement: Id
    arms: Arms = Field(min_length=1, description="2 to 6. The first is the control.")
    name: str | None = Field(None, max_length=200)

    @field_validator("name")
    @classmethod
    def _printable(cls, name: str | None) -> str | None:
        if name and min(name) < " ":
            raise ValueError("a name holds no control characters")
        return name or None


def start(storage: Storage, new: NewExperiment, author: str, time: int) -> Record:
    """Raises FieldError for a mistake, and Conflict if the placement is being tested already."""
    name, shop = new.placement, storage.settings
    with changing(storage, author) as stored:
        known = placements_of(stored, shop)
        if name not in known:
            raise FieldError("placement", f"use one of {', '.join(known)}")
        if name in stored.experiments:
            raise Conflict(f"An experiment is running on {name} already. Stop it first.")
        if known[name].arms:
            where = " in intently.toml" if name in shop.placements else ""
            raise Conflict(f"The placement {name} has arms of its own{where}. Remove them first.")
        record = Record(
            id=secrets.token_hex(8), **dict(new), tested=known[name], author=author, started_at=time
        )
        stored.experiments[name] = Running(record.id, new.arms)
        _check_arms(name, stored, shop)
        record.save(stored.connection)
    return record


def _check_arms(name: str, stored: Stored, shop: Shop) -> None:
    """Mistakes are named as fields of the new experiment."""
    for arm, one in stored.experiments[name].arms.items():
        for key in ("with_rules", "without_rules"):
            if unknown := set(getattr(one, key)) - set(stored.rules):
                raise FieldError(f"arms.{arm}.{key}", f"there is no rule {min(unknown)}")
    try:
        Plans(stored.beside(shop))
    except FieldError as error:
        raise FieldError(error.field.removeprefix(f"placements.{name}."), error.message) from None


def stop(storage: Storage, experiment: str, author: str, time: int) -> None:
    """Stopping one that has stopped changes nothing."""
    with changing(storage, author) as stored:
        [record] = Record.find(stored.connection, id=experiment)
        end(stored, record, author, time)
        record.save(stored.connection)


def end(stored: Stored, record: Record, author: str, time: int) -> None:
    """Within `changing`. The caller saves the record."""
    if record.stopped_at is not None:
        return
    name = record.placement
    if record.source == "file":
        raise Conflict(
            f"This test is set in intently.toml. To stop it, remove the arms of {name} there and "
            "restart. Its result is kept."
        )
    if not stored.experiments.pop(name, None) and (own := stored.written("placement", name)):
        stored.put("placement", name, {key: one for key, one in own.items() if key != "arms"})
    record.stopped_by, record.stopped_at = author, max(time, record.started_at)
