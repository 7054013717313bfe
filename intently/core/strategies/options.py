"""The settings of the strategies, which a request may override."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from intently.core.fields import Id
from intently.core.filter import few_entries

ItemDomainName = Literal["buy", "cart", "wish", "view"]
DomainName = Literal[ItemDomainName, "nav", "ctx"]
Weight = Annotated[float, Field(ge=0, le=1000, allow_inf_nan=False)]
Level = Annotated[list[DomainName], Field(min_length=1, fail_fast=True)]

# ctx, view and nav are from Zanker and Jessenitschnig; the others get the highest of those.
WEIGHTS: dict[DomainName, float] = {
    "buy": 0.43,
    "cart": 0.43,
    "wish": 0.43,
    "view": 0.35,
    "nav": 0.22,
    "ctx": 0.43,
}
PRIORITY: list[list[DomainName]] = [["buy"], ["ctx"], ["cart", "wish"], ["view"], ["nav"]]
NEIGHBOURS = 30


class Peer(BaseModel):
    """One training session."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    visitor_id: Id
    session_id: Id


class Options(BaseModel):
    """Each strategy reads the options that concern it."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    p: int = Field(2, ge=0, le=500, description="Previous sessions whose views are context.")
    features: list[Id] = Field(
        ["category", "brand"],
        min_length=1,
        max_length=16,
        description="The attributes that `+fm` and `contentpop` compare.",
    )
    profile: Literal["context", "history"] = Field(
        "context", description="What `+fm` builds its short-term profile from."
    )
    k: int = Field(NEIGHBOURS, ge=1, le=1000, description="The most peers in a neighbourhood.")
    domain: DomainName = Field("view", description="The one domain that `knn` compares.")
    weights: Annotated[dict[DomainName, Weight], few_entries(len(WEIGHTS), "domains")] = Field(
        WEIGHTS, description="Domain weights; one that is not given keeps its default."
    )
    priority: list[Level] = Field(
        PRIORITY, min_length=1, fail_fast=True, description="The levels of `fch*`, highest first."
    )
    d_rec: ItemDomainName | None = Field(
        None, description="Where recommended items come from: `view`, or `buy` in a log with none."
    )
    without_peer: Peer | None = Field(None, description="A training session that is no peer.")

    @field_validator("features")
    @classmethod
    def _distinct(cls, features: list[str]) -> list[str]:
        return list(dict.fromkeys(features))

    @field_validator("weights")
    @classmethod
    def _completed(cls, weights: dict[DomainName, float]) -> dict[DomainName, float]:
        return WEIGHTS | weights

    @field_validator("priority")
    @classmethod
    def _one_level_each(cls, levels: list[list[DomainName]]) -> list[list[DomainName]]:
        if len({domain for level in levels for domain in level}) < sum(map(len, levels)):
            raise ValueError("a domain stands in one level only")
        return levels


DEFAULTS = Options()
