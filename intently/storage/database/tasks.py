"""What the workers' periodic tasks remember."""

from pydantic import Field

from intently.storage.database.state import Document


class Tasks(Document, name="tasks"):
    done_at: dict[str, int] = Field(default_factory=dict)  # when each last succeeded
    feed: str = ""  # stands for the catalog feed that was read last
