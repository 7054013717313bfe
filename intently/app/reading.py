"""What a user can say about their files, where the files do not say it themselves."""

from typing import Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import BaseModel, ConfigDict, Field, field_validator

from intently.app.events import Type


class Reading(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    columns: dict[str, str] = Field(
        {}, description="For a field, its column: a name or, counting from 1, a number."
    )
    types: dict[str, Type] = Field({}, description="For a file's name of a type, ours.")
    timezone: str = Field("UTC", description="The zone of times that name none.")
    dates: Literal["day-first", "month-first"] | None = Field(
        None, description="Settles dates such as 03/05/2024."
    )

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError("name a zone such as Europe/Berlin") from None
        return name


AS_IS = Reading()
