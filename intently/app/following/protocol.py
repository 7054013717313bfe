"""What a follower asks of the main instance, and what it is told."""

from hashlib import sha256
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from intently.app.errors import UserError
from intently.app.settings import Settings, Shop

FORMAT = 1
ROUTES = "/v1/following"
CHUNK_BYTES = 2**20
# Above the most that a recorder hands over at once.
MAX_SERVED_BYTES = 64_000_000

# These two become paths on the follower.
SnapshotId = Annotated[str, Field(pattern=r"^[0-9][0-9A-Za-z_-]{0,99}$")]
FileName = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_.]{0,200}\.npy$")]
Hex = Annotated[str, Field(pattern="^[0-9a-f]{32,64}$")]


class Unreachable(UserError):
    """The main instance, or Redis, gives no usable answer for now."""


class Mismatch(UserError):
    """The two instances do not belong together."""


def fingerprint(secret: str) -> str:
    return sha256(f"intently follower {secret}".encode()).hexdigest()


class Shared(Shop):
    """The settings that a follower takes from the main instance."""

    model_config = ConfigDict(extra="forbid")

    public_purchases: bool
    allowed_origins: list[str]
    rate_limit: int
    retention_days: int | None

    @classmethod
    def given_in(cls, settings: Settings) -> dict[str, Any]:
        shared = cls(**{name: getattr(settings, name) for name in cls.model_fields})
        # A placement under a built-in name means something else once its `base` is spelled out.
        return shared.model_dump(mode="json", exclude_unset=True)


class Question(BaseModel):
    model_config = ConfigDict(extra="forbid")

    secret_keys: list[Hex] = Field([], max_length=2, description="The follower's, as hashes.")


class Release(BaseModel):
    """Every release begins its answer so."""

    release: str = Field(max_length=50)
    formats: dict[str, int]


class State(Release):
    settings: dict[str, Any]
    public_keys: list[str] = Field(min_length=1, max_length=2)
    # Never the keys themselves: whoever holds a leaked one could then read its successor.
    secret_keys: list[Hex] = Field(description="Those of the question that work.")
    snapshot: SnapshotId | None
    snapshots: list[str] = Field(description="All that are kept.")
    catalog: str = Field(description="The mark of its latest change.")
    erasures: str = Field(description="Changes when they do.")


class Erased(BaseModel):
    """Two files, which work only together."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    pseudonyms: str
    erasures: bytes


class Probe(BaseModel):
    model_config = ConfigDict(extra="forbid")

    token: Hex = Field(description="What the follower has just written to its Redis.")


class Found(BaseModel):
    found: bool
