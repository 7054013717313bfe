"""What to replay: one spec for the command and the API."""

import re
from typing import Annotated, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from intently.app.reading import AS_IS, Reading
from intently.core.fields import Id, Time
from intently.core.query import StrategyName
from intently.core.strategies import BASES
from intently.core.strategies.options import DEFAULTS, WEIGHTS, Options

Protocol = Literal["timeline", "session", "given-n"]
# Ends the label of the row in which `auto` keeps its default limit on seen items.
AS_SERVED = ":default"

# Labels that stand for a strategy with options.
_SHORTHANDS = {
    **{f"knn:{domain}": ("knn", {"domain": domain}) for domain in ("view", "nav", "ctx")},
    "fch:uniform": ("fch", {"weights": dict.fromkeys(WEIGHTS, 1.0)}),
}
_DEFAULT_STRATEGIES: dict[Protocol, list[str]] = {
    "timeline": [*BASES, "poprank+fm", "bpr+fm", "auto"],
    "session": ["poprank", "contentpop", "bpr", "cooccur", "poprank+fm", "bpr+fm"],
    "given-n": [*_SHORTHANDS, "fch", "fch*"],
}
_ONLY_FOR: dict[str, tuple[Protocol, ...]] = {
    **dict.fromkeys(("cut", "known_events"), ("timeline",)),
    "split": ("timeline", "session"),
    "known_only": ("timeline", "session"),
    **dict.fromkeys(("reveal", "k", "density", "subsamples", "subsample_purchases"), ("session",)),
    **dict.fromkeys(("n", "draws", "d_rec"), ("given-n",)),
}


class Variant(BaseModel):
    """A strategy with options, under a name of its own."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    label: Id
    strategy: StrategyName
    options: Options = DEFAULTS


def _variant(given: object) -> object:
    if not isinstance(given, str):
        return given
    strategy, options = _SHORTHANDS.get(given, (given, {}))
    return {"label": given, "strategy": strategy, "options": options}


class Reveal(BaseModel):
    """So many views of the current session, and all views of so many previous ones."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    v: int = Field(ge=0, le=500)
    p: int = Field(ge=0, le=500)

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: object) -> object:
        if not isinstance(given, str):
            return given
        if found := re.fullmatch(r"v(?P<v>\d+)p(?P<p>\d+)", given):
            return found.groupdict()
        raise ValueError("write it as v5p2, for 5 views and 2 previous sessions")

    @property
    def name(self) -> str:
        return f"v{self.v}p{self.p}"


def _known_events(given: object) -> object:
    """One value or several, as a list from the fewest events to all."""
    values = [str(one) for one in (given if isinstance(given, list | tuple) else [given])]
    # No leading zeros, so that 2,000 is refused and not read as 2 and 0.
    if not all(re.fullmatch(r"all|0|[1-9][0-9]{0,11}", one) for one in values):
        raise ValueError("give whole numbers with no thousands separator, or all: 0,2000,all")
    numbers = sorted({int(one) for one in values if one != "all"})
    return [*numbers, *["all"] * ("all" in values)]


Small = Annotated[int, Field(ge=1, le=100)]
KnownEvents = int | Literal["all"]


class ReplaySpec(BaseModel):
    """The defaults of `session` and `given-n` are their papers' settings."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    protocol: Protocol = "timeline"
    strategies: list[Annotated[Variant, BeforeValidator(_variant)]] = Field(
        [], max_length=50, description="Names, or variants; by default, all that suit the protocol."
    )
    seed: int = Field(0, ge=0, lt=2**31)
    length: int = Field(10, ge=1, le=200, description="The length of a list.")
    max_cases: int = Field(20_000, ge=1, description="Above this, visitors are sampled.")
    over_http: bool = Field(False, description="Send everything through a real server.")
    known_only: bool = Field(False, description="Only cases whose visitor training has seen.")
    split: float | None = Field(
        None, gt=0, lt=1, description="The purchases' training share: 0.85, or 0.9 for `session`."
    )
    cut: Time | None = Field(None, description="Train on the events before this time.")
    known_events: Annotated[
        list[KnownEvents],
        Field(max_length=10),
        BeforeValidator(
            lambda given: [] if given is None else _known_events(given),
            json_schema_input_type=KnownEvents | list[KnownEvents] | None,
        ),
    ] = Field(
        [],
        description="Train on only so many of the latest events before the cut; 0 is the catalog "
        "alone. Several values are each tested on the same cases.",
    )
    reveal: list[Reveal] = Field(
        [Reveal(v=v, p=p) for v, p in ((0, 2), (2, 2), (5, 2), (10, 2), (5, 0))],
        min_length=1,
        max_length=50,
    )
    k: int = Field(100, ge=1, le=999, description="The random items that a target stands among.")
    density: list[Small] = Field(
        [], max_length=10, description="Subsample to so many purchases per visitor and per item."
    )
    subsamples: Small = Field(5, description="Subsamples for each density.")
    subsample_purchases: int = Field(20_000, ge=1, description="The most purchases in one.")
    n: list[Small] = Field(
        [3, 5, 8, 12], min_length=1, max_length=20, description="Sizes of the learning set."
    )
    draws: Small = Field(10, description="Learning sets drawn for each user.")
    d_rec: list[Literal["view", "buy"]] = Field(["view", "buy"], min_length=1, max_length=2)
    reading: Reading = Field(AS_IS, description="How to read the files.")

    @model_validator(mode="after")
    def _complete(self) -> Self:
        for name, protocols in _ONLY_FOR.items():
            changed = getattr(self, name) != type(self).model_fields[name].default
            if changed and self.protocol not in protocols:
                raise ValueError(f"{name} applies only to the protocol {' or '.join(protocols)}")
        if any(variant.label.endswith(AS_SERVED) for variant in self.strategies):
            raise ValueError(f"`auto` brings its {AS_SERVED} row by itself")
        if self.cut and self.split:
            raise ValueError("give cut or split, not both")
        names = [] if self.strategies else [*_DEFAULT_STRATEGIES[self.protocol]]
        labels = [variant.label for variant in self.strategies] + names
        # It is hard to beat, and a report without it misleads.
        if self.protocol == "timeline" and "recent" not in labels:
            names.append("recent")
        self.strategies = self.strategies + [Variant.model_validate(_variant(one)) for one in names]
        for name in ("reveal", "density", "n", "d_rec"):
            setattr(self, name, list(dict.fromkeys(getattr(self, name))))
        if len(set(labels)) < len(labels):
            raise ValueError("each of the strategies needs a label of its own")
        if self.protocol == "given-n" and any(
            variant.strategy not in ("knn", "fch", "fch*") for variant in self.strategies
        ):
            raise ValueError(
                "given-n trains on the whole log, so its strategies are knn, fch and fch* alone: "
                "the others would have learned the answers"
            )
        return self
