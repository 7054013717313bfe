"""What platforms, spreadsheets and scripts write where they have no id.

Taken as ids, these would make one person of all guests, or one order of many.
"""

import hashlib
import re

_WORDS = (
    *("", "-", "--", "?", "-1", "0", "0.0", "true", "false"),
    *("undefined", "null", "nil", "none", "nan", "[object object]", "<nil>", "<null>", "\\n"),
    *("na", "n/a", "<na>", "#n/a", "#ref!", "#value!", "#name?", "#null!"),
    *("(not set)", "not set", "not_set", "(none)", "(other)", "(data deleted)"),
    *("guest", "anonymous", "unknown"),
)

# A shop that hashes its ids hashes these too, as `customer.email | sha256` does for a guest.
_HASHES = (
    hashlib.new(name, word.encode(), usedforsecurity=False).hexdigest()
    for name in ("md5", "sha1", "sha256")
    for word in ("", "0", "undefined", "null")
)

PLACEHOLDERS = frozenset((*_WORDS, *_HASHES))

# Zeros such as the nil UUID, and a template's variable that was never filled in. Both Python and
# polars read this pattern.
PLACEHOLDER_PATTERN = r"^(0[0-]*|\{\{.*\}\}|\$\{.*\})$"
_PATTERN = re.compile(PLACEHOLDER_PATTERN)


def is_placeholder(text: str) -> bool:
    """Whether this id, in any letter case, names nobody."""
    text = text.strip().lower()
    return text in PLACEHOLDERS or _PATTERN.match(text) is not None
