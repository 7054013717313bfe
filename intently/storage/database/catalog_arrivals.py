"""Which products a write adds to a shop, as against those that its first import brings."""

from pydantic import BaseModel

from intently.core.fields import MINUTE

_LEAST_PAGE, _LONGEST_PAUSE = 20, 60 * MINUTE


class FirstImport(BaseModel):
    """A catalog may be sent to the API in pages, and then it is not only the first write."""

    page: int = 0  # how many items that write began with
    time: int = 0  # of its latest page

    def goes_on(self, items: int, unknown: int, time: int) -> bool:
        """Whether a write of so many items, of which so many are unknown, is a further page."""
        is_full_page = unknown == items >= max(_LEAST_PAGE, self.page / 2)
        return is_full_page and time - self.time < _LONGEST_PAUSE
