"""Written dates and zones. A column has few distinct ones, so each is read on its own."""

import re
from datetime import date

_MONTHS = [
    "january januar janvier enero gennaio januari",
    "february februar février febrero febbraio februari",
    "march märz mrz mars marzo maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio mei",
    "june juni juin junio giugno",
    "july juli juillet julio luglio",
    "august août agosto augustus",
    "september septembre septiembre settembre",
    "october oktober octobre octubre ottobre",
    "november novembre noviembre",
    "december dezember décembre diciembre dicembre",
]
# CST, IST and BST are missing since each names several zones.
_ZONES = {"": 0, "z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9}
_ZONES |= {"est": -5, "edt": -4, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
_FILLERS = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b|\b(at|of|de)\b")
# After an offset, Go writes the zone's name and its own clock, and Java the name in brackets.
_NAME = r"(?: (?:[a-z]{3,5}|[+-]\d+)(?: m=\S+)?|\[[\w/+-]+\])?"
_EPOCH = date(1970, 1, 1)


def day_number(text: str, *, day_first: bool) -> int | None:
    """Days since 1970 of a date in lower case. `day_first` settles those such as 03/05/2024."""
    parts = re.findall(r"[0-9]+|[^\W\d年月日]+", _FILLERS.sub(" ", text.strip()))
    if len(parts) == 1 and len(parts[0]) == len("20240305"):
        parts = [parts[0][:4], parts[0][4:6], parts[0][6:]]
    try:
        first, second, third = parts
        if len(first) == len("2024") and first.isdecimal():
            year, month, day = first, second, third
        elif second.isalpha() or (day_first and not first.isalpha()):
            day, month, year = first, second, third
        else:
            month, day, year = first, second, third
        century = {2: 2000 if int(year) < 70 else 1900, 4: 0}[len(year)]
        return (date(century + int(year), _month(month), int(day)) - _EPOCH).days
    except (ValueError, KeyError, OverflowError):
        return None


def _month(text: str) -> int:
    if text.isdecimal():
        return int(text)
    (month,) = (n for n, names in enumerate(_MONTHS, 1) if f" {text}" in f" {names}")
    return month


def zone_minutes(text: str) -> int | None:
    """Minutes ahead of UTC, of a zone in lower case."""
    if offset := re.fullmatch(r"(?:utc|gmt)?\s*([+-])([01]?\d):?([0-5]\d)?" + _NAME, text):
        return int(offset[1] + "1") * (int(offset[2]) * 60 + int(offset[3] or 0))
    return _ZONES[text] * 60 if text in _ZONES else None
