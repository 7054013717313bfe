"""Numbers and prices as people write them."""

import polars as pl

_CURRENCY = r"(?:[A-Z]{0,3}\p{Sc}|[A-Z]{3}|(?i:eur|euro|usd|gbp|chf|kr|zł|kč|ft|lei|fr|rs)\.?|円)"
_GROUPS = r"\d{1,3}(?:M\d{2,3})*M\d{3}"
# For each decimal mark, the numbers that can be read with it.
_WITH = {
    mark: rf"^-?(?:\d*|{_GROUPS.replace('M', other)})(?:[{mark}]\d*)?(?:[eE][+-]?\d+)?$"
    for mark, other in ((".", ","), (",", r"\."))
}
_BOTH_WAYS = r"^-?[1-9]\d{0,2}[.,]\d{3}$"


def bare(text: pl.Series) -> pl.Series:
    """Without currency, and without the spaces or apostrophes that group digits."""
    if not text.str.contains("[^0-9.,]").any():
        return text
    return (
        text.str.normalize("NFKC")
        .str.replace("\u2212", "-", literal=True)
        .str.replace(r"^\((.+)\)$", "-${1}")
        .str.replace(rf"^([+-]?)\s*{_CURRENCY}\s*", "${1}")
        .str.replace(rf"\s*{_CURRENCY}$", "")
        .str.replace(r"[.,]-$", "")
        .str.strip_prefix("+")
        .str.replace_all(r"[\s'\u2019](\d{3})", "${1}")
    )


def reads_both_ways(text: pl.Series) -> pl.Series:
    return text.str.contains(_BOTH_WAYS).fill_null(False)


def decimal_mark(text: pl.Series) -> str | None:
    """The mark that most of the numbers which leave no doubt use for decimals."""
    point, comma = _read(text, ".").is_not_null(), _read(text, ",").is_not_null()
    points, commas = (point & ~comma).sum(), (comma & ~point).sum()
    return None if points == commas else "." if points > commas else ","


def to_numbers(text: pl.Series, mark: str) -> pl.Series:
    """Null where it is no number. `mark` settles those that read both ways."""
    if not text.str.contains(r",|\..*\.").any() and mark == ".":
        return text.cast(pl.Float64, strict=False)
    first = _read(text, mark)
    return first.fill_null(_read(text, "," if mark == "." else "."))


def _read(text: pl.Series, mark: str) -> pl.Series:
    other = "," if mark == "." else "."
    # 0.125 is never a hundred and more.
    fits = text.str.contains(_WITH[mark]) & ~text.str.contains(rf"^-?0[{other}]")
    plain = text.str.replace_all(other, "", literal=True).str.replace(",", ".", literal=True)
    return plain.cast(pl.Float64, strict=False).set(~fits.fill_null(False), None)


def currency_of(text: pl.Series) -> pl.Series:
    """The code in a text such as `15.00 USD`. Null for a sign such as $, which many share."""
    code = text.str.to_uppercase().str.replace(r"€|EUROS?", " EUR ").str.replace("^£", "GBP ")
    return code.str.extract(r"(?:^|[^A-Z])([A-Z]{3})(?:[^A-Z]|$)").replace("LEI", None)
