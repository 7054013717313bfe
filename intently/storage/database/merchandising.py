"""The placements, rules and running experiments that people have stored, and their history."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any, Literal, cast, get_args

import sqlalchemy as sa
from pydantic import (
    BaseModel,
    Field,
    FieldSerializationInfo,
    PrivateAttr,
    TypeAdapter,
    field_serializer,
)
from pydantic_core import from_json, to_json

from intently.clock import now
from intently.core.errors import FieldError, UserError
from intently.core.fields import to_datetime
from intently.core.merchandising import BuiltIn, Merchandising, Placement, Rule, Running
from intently.core.shop import Shop
from intently.storage.database.experiments import Record
from intently.storage.database.schema import Name, Serial, metadata
from intently.storage.database.state import Document, lock
from intently.storage.errors import Conflict
from intently.storage.storage import Storage

Kind = Literal["placement", "rule", "experiment"]
# A thing as it was written: what it leaves to a default is left out. None if it does not exist.
Written = dict[str, Any] | None

MAX_PLACEMENTS, MAX_RULES = 100, 300
MAX_BYTES = 2_000_000  # every process reads them all at each change

_SHAPES: dict[Kind, TypeAdapter[Any]] = {
    "placement": TypeAdapter(Placement),
    "rule": TypeAdapter(Rule),
    "experiment": TypeAdapter(Running),
}
_ANY: TypeAdapter[Any] = TypeAdapter(Any)

changes = sa.Table(
    "changes",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    # Changes that were made together, as when a winner is adopted, share it.
    sa.Column("step", sa.BigInteger, nullable=False, index=True),
    sa.Column("time", sa.BigInteger, nullable=False),
    sa.Column("author", sa.Text, nullable=False),
    sa.Column("kind", Name, nullable=False),
    sa.Column("name", Name, nullable=False),
    sa.Column("before", sa.Text, nullable=False),
    sa.Column("after", sa.Text, nullable=False),
    sa.Column("undoes", sa.BigInteger),
    sa.Index("changes_by_name", "kind", "name", "id"),
)


class Change(BaseModel):
    id: int
    step: int = Field(description="Changes that were made together share it.")
    time: datetime
    author: str
    kind: Kind
    name: str = Field(description="For an experiment, its placement.")
    before: Written = Field(description="Null if the change made it.")
    after: Written = Field(description="Null if the change deleted it.")
    undoes: int | None = Field(description="The change that this one took back.")

    @property
    def by(self) -> str:
        return f"{self.author} on {self.time:%Y-%m-%d at %H:%M} UTC"


class Stored(Document, name="merchandising"):
    placements: dict[str, Placement] = Field(default_factory=dict)
    rules: dict[str, Rule] = Field(default_factory=dict)
    experiments: dict[str, Running] = Field(default_factory=dict)  # by placement

    # Within `changing`.
    _connection: sa.Connection = PrivateAttr()
    _saved: "Stored" = PrivateAttr()
    _undone: dict[tuple[Kind, str], int] = PrivateAttr(default_factory=dict)

    @field_serializer("placements", "rules", "experiments")
    def _as_written(self, things: dict[str, Any], about: FieldSerializationInfo) -> dict[str, Any]:
        kind = cast(Kind, about.field_name.removesuffix("s"))
        return {name: self.written(kind, name) for name in things}

    @property
    def connection(self) -> sa.Connection:
        """Within `changing`: its transaction, for what must be written along with the change."""
        return self._connection

    def of(self, kind: Kind) -> dict[str, Any]:
        things: dict[str, Any] = getattr(self, f"{kind}s")
        return things

    def written(self, kind: Kind, name: str) -> Written:
        return as_written(self.of(kind).get(name))

    def put(self, kind: Kind, name: str, written: Written) -> None:
        if written is None:
            self.of(kind).pop(name, None)
        else:
            self.of(kind)[name] = _SHAPES[kind].validate_python(written)

    def is_as_left_by(self, change: Change) -> bool:
        left = None if change.after is None else _SHAPES[change.kind].validate_python(change.after)
        return bool(self.of(change.kind).get(change.name) == left)

    def beside(self, shop: Shop) -> Merchandising:
        """These and the placements of the settings, which outrank them.

        The settings may have lost a placement since. What was for that one alone is left out.
        """
        placements = self.placements | shop.placements
        known = {*get_args(BuiltIn), *placements}
        rules = {name: _within(rule, known) for name, rule in self.rules.items()}
        experiments = {name: one for name, one in self.experiments.items() if name in known}
        return Merchandising(placements=placements, rules=rules, experiments=experiments)


def as_written(thing: Placement | Rule | Running | None) -> Written:
    keys = thing._asdict() if isinstance(thing, Running) else thing
    found: Written = _ANY.dump_python(keys, mode="json", exclude_unset=True)
    return found


def _within(rule: Rule, known: set[str]) -> Rule:
    if not rule.placements or known.issuperset(rule.placements):
        return rule
    left = [name for name in rule.placements if name in known]
    return rule.model_copy(
        update={"placements": left or None, "enabled": rule.enabled and bool(left)}
    )


def load_merchandising(storage: Storage) -> Merchandising:
    """All that holds now: what is stored, and the placements of the settings."""
    return Stored.read(storage.database).beside(storage.settings)


@contextmanager
def changing(storage: Storage, author: str) -> Iterator[Stored]:
    """What is stored, locked for the block. What the block changes is checked, saved and recorded.

    Raises FieldError or Conflict for a change that cannot hold, and then nothing is written.
    """
    with storage.database.writing() as connection:
        lock(connection, Stored.NAME)
        stored = Stored.load(connection)
        stored._saved = stored.model_copy(deep=True)
        stored._connection = connection
        yield stored
        record(stored, storage, author)


def record(stored: Stored, storage: Storage, author: str) -> int | None:
    """Within `changing`, which ends with this: check and save what has changed so far.

    Returns the id of a change whose undo takes the placements and rules back, or None for none.
    """
    old, connection = stored._saved, stored.connection
    if not (differing := differences(old, stored)):
        return None
    check(old, stored, storage.settings)
    stored.save(connection)
    about, ids = {"step": stored.version, "time": now(), "author": author}, []
    for kind, name in differing:
        before, after = (to_json(one.written(kind, name)).decode() for one in (old, stored))
        row = {"kind": kind, "name": name, "before": before, "after": after}
        new = changes.insert().values(**about, **row, undoes=stored._undone.get((kind, name)))
        ids.append(connection.execute(new.returning(changes.c.id)).scalar_one())
        old.put(kind, name, stored.written(kind, name))
    return int(ids[0])


def differences(old: Stored, new: Stored) -> list[tuple[Kind, str]]:
    return [
        (kind, name)
        for kind in _SHAPES
        for name in old.of(kind) | new.of(kind)
        if old.of(kind).get(name) != new.of(kind).get(name)
    ]


def check(old: Stored, new: Stored, shop: Shop) -> None:
    """Raise unless `new` can take the place of `old`."""
    known = [*dict.fromkeys([*get_args(BuiltIn), *shop.placements, *new.placements])]
    for kind, name in differences(old, new):
        if kind == "placement":
            _check_placement(name, old, new, shop, known)
        elif kind == "rule":
            _check_rule(name, old, new, shop, known)
    for things, before, most, what in (
        (new.placements, old.placements, MAX_PLACEMENTS, "placements"),
        (new.rules, old.rules, MAX_RULES, "rules"),
    ):
        if len(things) > max(most, len(before)):
            raise UserError(f"A shop stores at most {most} {what}. Delete one first.")
    if len(new.model_dump_json().encode()) > MAX_BYTES:
        raise UserError(
            f"A shop's placements and rules hold at most {MAX_BYTES // 10**6} MB in all. "
            "Give the items an attribute to filter by, in place of long lists of values."
        )
    # Imported here, so that an idle worker can read what is stored without loading numba.
    from intently.core.plan import Plans

    Plans(new.beside(shop))


def _check_placement(name: str, old: Stored, new: Stored, shop: Shop, known: list[str]) -> None:
    if name in shop.placements:
        raise set_by_file(name)
    if name in old.experiments and name in new.experiments:
        raise Conflict(
            f"An experiment is running on {name}, and this would change what it compares. "
            "Stop the experiment first."
        )
    users = [rule for rule, one in new.rules.items() if name in (one.placements or ())]
    if users and name not in known:
        raise Conflict(
            f"These rules name the placement {name}: {', '.join(users)}. "
            "Change or delete them first."
        )


def _check_rule(name: str, old: Stored, new: Stored, shop: Shop, known: list[str]) -> None:
    if rule := new.rules.get(name):
        check_placements(rule, known, old.rules.get(name))
    before, after = _testing(name, old, shop), _testing(name, new, shop)
    for placement in after:
        if not rule or (placement in before and name in old.rules):
            raise Conflict(
                f"The experiment on {placement} tests the rule {name}. Stop the experiment first."
            )


def check_placements(rule: Rule, known: Collection[str], old: Rule | None = None) -> None:
    """Raise if the rule names a placement that is not known, unless its `old` form did too."""
    had = (old and old.placements) or ()
    for index, placement in enumerate(rule.placements or ()):
        if placement not in known and placement not in had:
            raise FieldError(f"placements[{index}]", f"use one of {', '.join(known)}")


def _testing(rule: str, stored: Stored, shop: Shop) -> list[str]:
    """The placements with an arm that turns this rule on or off."""
    arms = {name: one.arms for name, one in (stored.placements | shop.placements).items()}
    arms |= {name: one.arms for name, one in stored.experiments.items()}
    return [
        name
        for name, own in arms.items()
        if any(rule in (*arm.with_rules, *arm.without_rules) for arm in own.values())
    ]


def set_by_file(name: str) -> Conflict:
    return Conflict(
        f"The placement {name} is set in intently.toml. Change it there and restart, "
        "or take it out of the file to edit it here."
    )


def history(
    connection: sa.Connection, *which: sa.ColumnElement[bool], limit: int | None = None
) -> list[Change]:
    """The changes that meet these conditions, the latest first."""
    found = sa.select(changes).where(*which).order_by(changes.c.id.desc()).limit(limit)
    return [
        Change.model_validate(
            dict(row)
            | {"time": to_datetime(row["time"])}
            | {side: from_json(row[side]) for side in ("before", "after")}
        )
        for row in connection.execute(found).mappings()
    ]


def last_changes(connection: sa.Connection, kind: Kind, names: Iterable[str]) -> dict[str, Change]:
    """By name, for those that were ever changed."""
    last = sa.select(sa.func.max(changes.c.id)).group_by(changes.c.name)
    last = last.where(changes.c.kind == kind, changes.c.name.in_(list(names)))
    return {one.name: one for one in history(connection, changes.c.id.in_(last))}


def undo(stored: Stored, change: Change, author: str) -> None:
    """Within `changing`: take a change back, with those that were made together with it.

    To take back an adopted winner does not start its experiment again.
    """
    for one in history(stored.connection, changes.c.step == change.step):
        if one.kind == "experiment" and change.kind != "experiment":
            continue
        if not stored.is_as_left_by(one):
            last = last_changes(stored.connection, one.kind, [one.name])[one.name]
            if last.undoes == one.id:
                raise Conflict(f"This change was already undone, by {last.by}.")
            what = "experiment on" if one.kind == "experiment" else one.kind
            raise Conflict(
                f"The {what} {one.name} was changed again, by {last.by} (change {last.id}). "
                "Undo the later changes first."
            )
        stored.put(one.kind, one.name, one.before)
        stored._undone[one.kind, one.name] = one.id
        if one.kind == "experiment":
            _stop_or_resume(stored.connection, one, author)


def _stop_or_resume(connection: sa.Connection, undone: Change, author: str) -> None:
    """Bring an experiment's record in line with the undo of its start or its stop."""
    for found in Record.find(connection, id=(undone.before or undone.after or {})["id"]):
        if undone.before:
            found.stopped_at = found.stopped_by = found.adopted = found.change = None
            found.note = f"It was interrupted, and resumed around {to_datetime(now()):%Y-%m-%d}."
        else:
            found.stopped_at, found.stopped_by = max(now(), found.started_at), author
        found.save(connection)
