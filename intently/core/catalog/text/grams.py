"""From texts to the hashes of their letter n-grams.

A word gives itself, and its runs of 3 to 5 letters, with a mark before the first letter. So
compounds, plurals and typos share most of their n-grams. A word with a digit is a code or an
amount, and gives only itself. Scripts that have no spaces give single characters and pairs.
"""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np

from intently.core.kernels import Ints, Longs, kernel, step

LONGEST_TEXT = 200  # characters; the rest is ignored
# Accents go, and hiragana becomes katakana.
_FOLDED = dict.fromkeys(range(0x300, 0x370)) | {one: one + 0x60 for one in range(0x3041, 0x3097)}
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # Thai, kana, Han, Hangul
_WORD = re.compile(rf"[{_UNSPACED}]+|[^\W_{_UNSPACED}]+")
_SPACE, _END, _ZERO, _NINE = map(ord, " \n09")


def words_in(text: str) -> list[str]:
    """In lower case and without accents."""
    text = text[:LONGEST_TEXT].casefold()
    if not text.isascii():
        text = unicodedata.normalize("NFC", unicodedata.normalize("NFKD", text).translate(_FOLDED))
    return _WORD.findall(text)


def gram_hashes(texts: Iterable[str]) -> tuple[Longs, Longs]:
    """Offsets and hashes: text i has hashes[offsets[i]:offsets[i + 1]]."""
    joined = "".join(f" {' '.join(words_in(text))}\n" for text in texts)
    return _hashes(np.frombuffer(joined.encode("utf-32-le"), np.int32))


@step
def _hash(letters: Ints, start: int, end: int, seed: int) -> int:
    value = seed
    for letter in letters[start:end]:
        value = (value ^ letter) * 0x100000001B3
    return value


@kernel
def _hashes(letters: Ints) -> tuple[Longs, Longs]:
    """A space comes before each word, and a line break after each text."""
    offsets, hashes = np.zeros(len(letters) + 1, np.int64), np.empty(4 * len(letters), np.int64)
    texts = count = start = 0
    has_digit = False
    for end, letter in enumerate(letters):
        if letter != _SPACE and letter != _END:
            has_digit |= _ZERO <= letter <= _NINE
            continue
        if end - start > 1:
            unspaced = 0xE00 <= letters[start + 1] <= 0xE7F or letters[start + 1] >= 0x3040
            shortest, longest = (1, 2) if unspaced else (3, 0 if has_digit else 5)
            if not unspaced:
                hashes[count] = _hash(letters, start, end, 1 << 40)
                count += 1
            for size in range(shortest, longest + 1):
                for first in range(start + unspaced, end - size + 1):
                    hashes[count] = _hash(letters, first, first + size, size << 41)
                    count += 1
        start, has_digit = end, False
        if letter == _END:
            texts += 1
            offsets[texts] = count
    return offsets[: texts + 1].copy(), hashes[:count].copy()
