"""Opens a catalog file as the export of the platform that wrote it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from intently.app.reading import Reading
from intently.core.errors import UserError
from intently.offline.ingest.columns import Layout, letters
from intently.offline.ingest.formats.opening import open_sheet
from intently.offline.ingest.formats.xml_feed import is_xml, open_feed
from intently.offline.ingest.platforms import PLATFORMS
from intently.offline.ingest.platforms.merchant import MERCHANT
from intently.offline.ingest.platforms.platform import Platform
from intently.offline.ingest.platforms.usual import STATUSES, TABLE
from intently.offline.ingest.sheet import Sheet


@dataclass(frozen=True, slots=True)
class _CatalogLayout(Layout):
    repeated: Mapping[str, str] = field(default_factory=dict)

    def places(self, header: Sequence[str]) -> dict[str, int]:
        found = Layout.places(self, header)
        named = {name: letters(header[at]) for name, at in found.items()}
        # With no plain price beside it, the regular price is what a buyer pays outside a sale.
        plain = named.get("price", "unitprice") != "unitprice" or "price" in self.chosen
        if named.get("regular_price") == "regularprice" and not plain:
            found["price"] = found.pop("regular_price")
        return found

    def check(self, header: Sequence[str], place: str) -> None:
        """A list may take several columns of one name."""
        found, pattern = self.places(header).values(), "|".join(self.repeated.values())
        further = (
            at not in found and re.fullmatch(pattern, letters(cell))
            for at, cell in enumerate(header)
        )
        once = ["" if again else cell for cell, again in zip(header, further, strict=True)]
        Layout.check(self, once, place)


class _AnyHeader(Layout):
    def check(self, header: Sequence[str], place: str) -> None:
        """Which columns are needed is known only once the platform is."""


_ANY_IDS = tuple(dict.fromkeys(one for p in (TABLE, *PLATFORMS) for one in p.names["item_id"]))
_ANY = _AnyHeader("A catalog", ("item_id",), ("item_id",), {"item_id": _ANY_IDS})


def open_catalog(path: Path, reading: Reading) -> tuple[Sheet, Platform]:
    """The file, its columns named as fields, and its platform. Refuses what it would misread."""
    if is_xml(path):
        return open_feed(path, _layout(MERCHANT), reading), MERCHANT
    unnamed = open_sheet(path, _ANY, reading, short_rows=True)
    platform = _recognise(unnamed)
    if platform.refused:
        raise refusal(path, platform, platform.refused)
    known = _layout(platform)
    header = list(unnamed.theirs.values())
    found = known.places(header).keys() | reading.columns.keys()
    if lacking := [name for name in platform.needs if name not in found]:
        doubt = "".join(f" It is {note}" for note in unnamed.account.notes())
        raise refusal(
            path,
            platform,
            f"{platform.cause}. Or say which columns are {', '.join(lacking)}, as in "
            f"--column {lacking[0]}=NAME.{doubt}".removesuffix("."),
        )
    return open_sheet(path, known, reading, platform.short_rows), platform


def refusal(path: Path, platform: Platform, cause: str) -> UserError:
    return UserError(f"{path} is an export of {platform.name}, but cannot be read: {cause}.")


def _layout(platform: Platform) -> Layout:
    names = platform.names
    return _CatalogLayout("A catalog", tuple(names), ("item_id",), names, {}, platform.repeated)


def _recognise(sheet: Sheet) -> Platform:
    header = set(map(letters, sheet.theirs.values()))
    for platform in PLATFORMS:
        if all(header.intersection(map(letters, group)) for group in platform.marks):
            return platform
    # A table with English names for these is read by them, whoever wrote it.
    if header.isdisjoint(map(letters, STATUSES)) and (top := next(sheet.scan(sheet.columns), None)):
        for platform in PLATFORMS:
            if platform.cell_marks and all(_fills(top.rows, one) for one in platform.cell_marks):
                return platform
    return TABLE


def _fills(rows: pl.DataFrame, pattern: str) -> bool:
    """Whether nearly all the cells of some column match: plugins add words of their own."""
    matches = rows.select(pl.col(pl.String).str.contains(f"^(?:{pattern})$").mean())
    return any((column.item() or 0) > 0.8 for column in matches)
