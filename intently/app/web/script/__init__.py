"""The script for a shop's pages. Its parts are served as one file, in which they share a scope."""

from importlib.resources import files

# A part's top level may use only what the parts before it declare.
_PARTS = (
    *("service", "visitor", "events", "ga4", "lists"),
    *("offer", "card", "template", "carousel", "strip", "start"),
)
_OPENING = b"""\
// Intently for a shop's pages: consent, events, lists and strips. See docs/integrate/script.md.
(() => {
"use strict";
const TAG = "intently-recommendations";
if (customElements.get(TAG)) return;
"""


def joined_script() -> bytes:
    """All of /intently.js. A page that loads it twice runs it once."""
    parts = (files(__name__).joinpath(f"{name}.js").read_bytes() for name in _PARTS)
    return b"\n".join([_OPENING, *parts, b"})();\n"])
