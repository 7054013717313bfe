"""What the replay of a draft takes and gives."""

from pydantic import BaseModel, Field

from intently.core.merchandising import Merchandising, Placement, Rule


class Side(BaseModel):
    """One placement, and the rules that are in force."""

    name: str
    placement: Placement
    rules: dict[str, Rule]

    @property
    def merchandising(self) -> Merchandising:
        return Merchandising({self.name: self.placement}, self.rules)


class DraftRequest(BaseModel):
    current: Side
    draft: Side


class DraftResult(BaseModel):
    cases: int
    visitors: int
    current: float = Field(description="The recall of the live settings, from 0 to 1.")
    draft: float
    difference: float = Field(description="The draft's recall less the current one.")
    interval: tuple[float, float] | None = Field(
        description="Holds the difference with 95% confidence. Null with too few visitors."
    )
    changed_lists: int = Field(description="The cases in which the two lists differ.")
    sentence: str
