"""Each product's fields as JSON: a snapshot's, which processes map and share, and later ones."""

import numpy as np

from intently.core.catalog.index import Descriptions
from intently.core.kernels import Mask
from intently.core.vocabulary import UNKNOWN


class LiveDescriptions:
    def __init__(self, stored: Descriptions | None) -> None:
        self._stored = stored
        self._later: dict[int, bytes] = {}

    def fork(self) -> "LiveDescriptions":
        """A copy to write to, while this one stays as it is."""
        forked = LiveDescriptions(self._stored)
        forked._later = self._later.copy()
        return forked

    def put(self, row: int, text: bytes) -> None:
        self._later[row] = text

    def text(self, row: int) -> bytes:
        """Empty for a row that has none."""
        stored, text = self._stored, self._later.get(row, b"")
        if text or not stored or not 0 <= row < len(stored.of_row):
            return text
        if (at := stored.of_row.item(row)) == UNKNOWN:
            return b""
        return stored.letters[stored.offsets.item(at) : stored.offsets.item(at + 1)].tobytes()

    def freeze(self, rows: int, sold_out: Mask) -> Descriptions:
        texts = [self.text(row) for row in range(rows)]
        offsets = np.cumsum([0, *map(len, texts)], dtype=np.int64)
        letters = np.frombuffer(b"".join(texts), np.uint8)
        return Descriptions(letters, offsets, np.arange(rows, dtype=np.int32), sold_out)
