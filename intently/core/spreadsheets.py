"""Values as the cells of a CSV file that someone opens in a spreadsheet."""

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def cell(value: object) -> object:
    """Text that would be run as a formula gets an apostrophe. A list is joined by `|`."""
    if isinstance(value, list):
        value = "|".join(map(str, value))
    if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS):
        return f"'{value}"
    return value
