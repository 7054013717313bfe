"""The figures of a report, for one placement, day, arm, rule or product."""

from collections import defaultdict
from typing import Any

from pydantic import BaseModel, Field


class Revenue(BaseModel):
    currency: str | None = Field(description="Null if neither the orders nor the shop name it.")
    revenue: float = Field(description="After refunds.")
    refunded: float


class Sales(BaseModel):
    clicks: int
    bought: int = Field(description="The clicks that led to a purchase that was kept.")
    conversion: float | None = Field(description="The share of clicks that led to one.")
    revenue: float = Field(description="After refunds, and only in the report's `currency`.")
    refunded: float = Field(description="Only in the report's `currency`.")
    revenues: list[Revenue] = Field(description="In each currency.")


class Figures(Sales):
    served: int
    shown: int
    click_rate: float | None = Field(description="Clicks for each list shown.")


class Total:
    """Adds up counts, and money in each currency apart."""

    def __init__(self) -> None:
        self.served = self.shown = self.reported = self.clicks = self.bought = 0
        self._money: dict[str | None, list[float]] = defaultdict(lambda: [0.0, 0.0])

    def add_money(self, currency: str | None, revenue: float, refunded: float) -> None:
        if revenue or refunded:
            self._money[currency][0] += revenue
            self._money[currency][1] += refunded

    def add(self, other: "Total") -> None:
        for name in ("served", "shown", "reported", "clicks", "bought"):
            setattr(self, name, getattr(self, name) + getattr(other, name))
        for currency, amounts in other._money.items():
            self.add_money(currency, *amounts)

    def fields(self, currency: str | None) -> dict[str, Any]:
        """Those of `Figures`, with `revenue` in this currency."""
        revenue, refunded = self._money.get(currency, (0.0, 0.0))
        in_order = sorted(self._money.items(), key=lambda one: (one[0] != currency, one[0] or ""))
        return {
            "served": self.served,
            "shown": self.shown,
            "clicks": self.clicks,
            "bought": self.bought,
            # If no page reports showings, only clicked lists count as shown, and the rate is 100%.
            "click_rate": self.clicks / self.shown if self.reported else None,
            "conversion": self.bought / self.clicks if self.clicks else None,
            "revenue": _rounded(revenue),
            "refunded": _rounded(refunded),
            "revenues": [
                Revenue(currency=code, revenue=_rounded(kept), refunded=_rounded(back))
                for code, (kept, back) in in_order
            ],
        }


def _rounded(amount: float) -> float:
    # Taking a refund off may leave a tiny negative, which would be shown as -0.
    return max(0.0, round(amount, 2))
