"""Records of served lists wait in the follower's own inbox, until the main one has them."""

import logging

from intently.app.earnings.inbox import Inbox
from intently.app.following.main import Main, Rejected

log = logging.getLogger("intently")

_BYTES_AT_ONCE = 500_000
_PATIENCE_SECONDS = 30


def send_served(inbox: Inbox, main: Main) -> None:
    while True:
        batches, mark = inbox.oldest(_BYTES_AT_ONCE)
        if not batches:
            return
        _send(batches, main)
        rest = inbox.last() - mark
        inbox.remove(mark)
        if not rest:
            return


def _send(batches: list[bytes], main: Main) -> None:
    try:
        main.read("POST", "served", content=b"\n".join(batches), timeout=_PATIENCE_SECONDS)
    except Rejected:
        if len(batches) == 1:  # or it would hold up all the later ones for good
            log.warning("A damaged record of served lists was dropped.")
            return
        for batch in batches:
            _send([batch], main)
