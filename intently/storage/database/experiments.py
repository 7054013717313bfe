"""Every experiment, running or past. Rows stay for ever, and name no visitor."""

from typing import Any, Literal, Self

import sqlalchemy as sa
from pydantic import BaseModel

from intently.core.merchandising import Arm, Placement
from intently.storage.database.schema import Name, metadata

experiments = sa.Table(
    "experiments",
    metadata,
    sa.Column("id", Name, primary_key=True),
    sa.Column("placement", Name, nullable=False),
    sa.Column("name", sa.Text),
    sa.Column("source", Name, nullable=False),
    sa.Column("arms", sa.JSON, nullable=False),
    sa.Column("tested", sa.JSON),
    sa.Column("author", sa.Text),
    sa.Column("started_at", sa.BigInteger, nullable=False),
    sa.Column("stopped_by", sa.Text),
    sa.Column("stopped_at", sa.BigInteger),
    sa.Column("note", sa.Text),
    sa.Column("adopted", Name),
    sa.Column("change", sa.BigInteger),
    sa.Column("totals", sa.Text),  # of the visitors who have left the ledger
)


class Record(BaseModel):
    """An experiment without its result. Times are in microseconds."""

    id: str
    placement: str
    name: str | None = None
    # One from a placement's own `arms` begins and ends with them.
    source: Literal["database", "file"] = "database"
    arms: dict[str, Arm]
    tested: Placement | None = None  # the placement at the start, if that is known
    author: str | None = None
    started_at: int
    stopped_by: str | None = None
    stopped_at: int | None = None
    note: str | None = None
    adopted: str | None = None
    change: int | None = None  # the adoption's, in the history of changes

    @classmethod
    def find(cls, connection: sa.Connection, **values: Any) -> list[Self]:
        """Those whose columns have these values, newest first."""
        found = sa.select(*experiments.c[tuple(cls.model_fields)]).filter_by(**values)
        found = found.order_by(experiments.c.started_at.desc(), experiments.c.id)
        return [cls.model_validate(row._asdict()) for row in connection.execute(found)]

    def save(self, connection: sa.Connection) -> None:
        """The caller holds the lock of the stored placements and rules."""
        # What an arm leaves unset is the placement's, so defaults must not be written.
        row = self.model_dump(mode="json") | self.model_dump(
            mode="json", include={"arms", "tested"}, exclude_unset=True
        )
        if not connection.execute(experiments.update().filter_by(id=self.id).values(row)).rowcount:
            connection.execute(experiments.insert().values(row))
