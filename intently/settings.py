"""Settings: flags first, then INTENTLY_* variables, then intently.toml in the data folder."""

import os
import re
import tomllib
from ipaddress import ip_network
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    IPvAnyNetwork,
    SecretStr,
    ValidationError,
)
from pydantic_settings import (
    BaseSettings,
    InitSettingsSource,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from intently.core.errors import UserError, field_errors
from intently.core.fields import Id
from intently.core.merchandising import Placement

PREFIX = "INTENTLY_"
DEFAULT_DATA = Path("intently-data")
FOLLOWER_FILE = "following.json"  # in a follower's data folder, and in no other

DEFAULT_INTERNAL_FIELDS = [
    *("supplier", "cost", "cogs", "margin", "markup", "profit", "commission"),
    *("wholesale", "purchase_price", "buy_price", "buying_price", "warehouse", "internal"),
]

Key = Annotated[SecretStr, Field(min_length=1)]


def _origin(given: str) -> str:
    """As a browser writes it in the Origin header."""
    origin = given.lower().removesuffix("/")
    if not re.fullmatch(r"\*|[a-z][a-z0-9+.-]*://[a-z0-9_.:\[\]-]+", origin):
        raise ValueError("an origin is like https://shop.example, with no path; or * for all")
    return origin.removesuffix(":443" if origin.startswith("https:") else ":80")


def _main_address(given: str) -> str:
    if not re.fullmatch(r"https?://([\w.-]+|\[[\da-fA-F:.]+\])(:\d{1,5})?(/[\w.~-]+)*/?", given):
        raise ValueError("an address is like http://10.0.0.1:8000 or https://main.example/recs")
    return given.removesuffix("/")


class Training(BaseModel):
    """How models are trained."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    seed: int = Field(0, ge=0, lt=2**31, description="Seeds every random choice.")
    factors: int = Field(64, ge=1, le=1024, description="BPR's latent factors.")
    iterations: int = Field(100, ge=1, description="BPR's passes over the data.")
    learning_rate: float = Field(0.03, gt=0, description="BPR's step size.")
    regularization: float = Field(0.01, ge=0, description="BPR's penalty on large factors.")
    threads: int = Field(0, ge=0, description="BPR's threads; 0 chooses by the log's size.")
    partners: int = Field(1000, ge=1, description="Co-occurring items kept for each item.")
    peers_per_rating: int = Field(2000, ge=1, description="Latest peers indexed for a rating.")


class Shop(BaseModel):
    """The settings that shape a list and how it is shown."""

    placements: dict[Id, Placement] = Field({}, description="Placements of the shop's own.")
    public_fields: list[str] = Field(
        [
            *("title", "category", "brand", "price", "regular_price", "currency"),
            *("url", "image_url", "available"),
        ],
        description="The catalog fields that the public key may read and filter by.",
    )
    internal_fields: list[Id] = Field(
        DEFAULT_INTERNAL_FIELDS,
        description="Attributes with one of these in their name never make items alike.",
    )
    url_template: str | None = Field(
        None,
        pattern=r"^([^{}]|\{[A-Za-z_]\w*\})+$",
        description="Makes the `url` of items that have none, such as /products/{item_id}.",
    )
    currency: str | None = Field(
        None, pattern="^[A-Z]{3}$", description="The `currency` of items that have none."
    )


class Settings(BaseSettings, Shop):
    model_config = SettingsConfigDict(
        env_prefix=PREFIX, env_nested_delimiter="__", env_ignore_empty=True, extra="forbid"
    )

    format: Literal[1] = Field(1, description="The format version of intently.toml.")
    data: Path = Field(DEFAULT_DATA, description="The folder that holds all state.")
    host: str = Field("127.0.0.1", description="The address to listen on.")
    port: int = Field(8000, ge=0, le=65535, description="The port to listen on.")
    workers: int = Field(1, ge=1, description="API processes.")
    redis_url: SecretStr | None = Field(None, description="Keep live profiles in this Redis.")
    follow: Annotated[str, AfterValidator(_main_address)] | None = Field(
        None, description="Serve as a follower of the main instance at this address."
    )
    secret_key: Key | None = Field(None, description="The key that may do everything.")
    public_key: Key | None = Field(None, description="The key for the shop's pages.")
    other_secret_key: Key | None = Field(None, description="Works too, during a change of keys.")
    other_public_key: Key | None = Field(None, description="Works too, during a change of keys.")
    rate_limit: int = Field(
        1200, ge=0, description="The public key's requests a minute for each client; 0 is no limit."
    )
    trusted_proxies: list[IPvAnyNetwork] = Field(
        [ip_network("127.0.0.0/8"), ip_network("::1")],
        description="The addresses or networks whose X-Forwarded-For names the client.",
    )
    root_path: str = Field(
        "", pattern=r"^(/[\w.~-]+)*$", description="The prefix that a proxy strips, such as /recs."
    )
    allowed_origins: list[Annotated[str, AfterValidator(_origin)]] = Field(
        ["*"], description="The origins whose pages may read the API's replies."
    )
    public_purchases: bool = Field(True, description="Whether the public key may send purchases.")
    max_upload_mb: int = Field(4000, ge=1, description="The most megabytes in a replay's upload.")
    drain_seconds: float = Field(60, gt=0, description="How often live events are archived.")
    train_hours: float = Field(24, ge=0, description="How often the worker trains; 0 is never.")
    retention_days: int | None = Field(
        None, ge=1, description="The worker deletes archived events older than this."
    )
    catalog_feed: SecretStr | None = Field(
        None, description="A catalog, as a path or a URL, that the worker reads again and again."
    )
    catalog_feed_minutes: float = Field(60, gt=0, description="How often it is read.")
    catalog_feed_complete: bool = Field(
        False, description="Whether items that it lacks become unavailable."
    )
    log_requests: bool = Field(False, description="Log every request, not only the failed ones.")
    training: Training = Training()

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        data = Path((env_settings() | init_settings()).get("data", DEFAULT_DATA))
        return init_settings, env_settings, InitSettingsSource(cls, _read(data / "intently.toml"))

    def path(self, name: str) -> Path:
        """A place in the data folder. The folder holds visitors' histories: it is made private."""
        self.data.mkdir(mode=0o700, parents=True, exist_ok=True)
        return self.data / name


def load_settings(*, may_follow: bool = False, **flags: Any) -> Settings:
    """The settings in force. A flag that is None was not given."""
    settings = _given(flags)
    # Events drained from the shared Redis into a follower's folder would be lost to the archive.
    if (settings.data / FOLLOWER_FILE).exists() and not (may_follow and settings.follow):
        raise UserError(
            f"{settings.data} is a follower's folder, which only `intently serve --follow URL` "
            "uses. Run this command on the main instance."
        )
    if settings.follow and not may_follow:
        raise UserError(
            "`follow` is set, and a follower only serves. Run this command on the main instance."
        )
    return settings


def _given(flags: dict[str, Any]) -> Settings:
    for variable in os.environ:
        name = variable.removeprefix(PREFIX).split("__")[0].lower()
        if variable.startswith(PREFIX) and name not in Settings.model_fields:
            known = ", ".join(PREFIX + name.upper() for name in Settings.model_fields)
            raise UserError(f"{variable} is not a setting. Unset it, or use one of: {known}.")
    try:
        return Settings(**{name: value for name, value in flags.items() if value is not None})
    except SettingsError as error:
        raise UserError(f"Check the {PREFIX}* variables: {error}.") from None
    except ValidationError as error:
        found = "; ".join(map(str, field_errors(error)))
        found = found.replace("Extra inputs are not permitted", "there is no such setting")
        raise UserError(f"Check the flags, {PREFIX}* and intently.toml. {found}.") from None


def _read(path: Path) -> dict[str, Any]:
    if not path.exists():
        return {}
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise UserError(f"{path} is not valid TOML in UTF-8: {error}") from None
    if "data" in values:
        raise UserError(f"{path} cannot move its own folder. Use --data or {PREFIX}DATA.")
    return values
