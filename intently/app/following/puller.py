"""Keeps a follower's folder like the main instance's.

One thread asks for the main instance's state. Each part has a thread of its own that acts on the
latest answer, so that a long download holds up nothing else.
"""

import logging
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import closing
from typing import NoReturn

from intently.app.disk import cause
from intently.app.earnings.inbox import Inbox
from intently.app.errors import UserError
from intently.app.fields import now
from intently.app.following.catalog import CatalogPull
from intently.app.following.erasures import ErasuresPull
from intently.app.following.main import KeysRefused, Main
from intently.app.following.probe import check_shared
from intently.app.following.progress import Reporter
from intently.app.following.protocol import Mismatch, State
from intently.app.following.served import send_served
from intently.app.following.snapshots import SnapshotPull, Superseded
from intently.app.following.terms import Terms, read_terms
from intently.app.settings import Settings

log = logging.getLogger("intently")

_POLL_SECONDS = 0.4
# Each refusal is a line in the main instance's log.
_REFUSED_SECONDS = 10
_LONGEST_PAUSE_SECONDS = 30
_PROBE_SECONDS = 60
_SEND_SECONDS = 1


class Puller:
    def __init__(self, settings: Settings, main: Main) -> None:
        self._settings, self._main = settings, main
        self._terms = read_terms(settings)
        self._reporter = Reporter(settings)
        self._catalog = CatalogPull(settings, main)
        self._erasures = ErasuresPull(settings, main)
        # A snapshot's index is of use only beside a catalog that is at least as new.
        self._snapshots = SnapshotPull(settings, main, self._is_wanted, self._catalog)
        self._latest: tuple[State, int] | None = None
        self._news = threading.Condition()
        self._probe_at: float = time.monotonic() + _PROBE_SECONDS

    def catch_up(self, state: State, asked: int) -> None:
        """Before the follower serves. A snapshot that it has will do until the next one is here."""
        parts: dict[str, Callable[[State], None]] = {"erasures": self._erasures}
        parts["catalog"] = self._catalog
        if not self._snapshots.current():
            parts["snapshot"] = self._snapshots
        self._reporter.done("settings", asked)
        for name, pull in parts.items():
            pull(state)
            self._reporter.done(name, asked)
        self._reporter.save()

    def run(self) -> NoReturn:
        for part in (
            ("erasures", self._erasures),
            ("catalog", self._catalog),
            ("snapshot", self._snapshots),
            ("served", self._send_served, _SEND_SECONDS),
            ("redis", self._probe),
        ):
            threading.Thread(target=self._keep, args=part, daemon=True).start()
        while True:
            pause = self._poll()
            self._reporter.save()
            time.sleep(pause)

    def close(self) -> None:
        self._catalog.close()

    def _poll(self) -> float:
        """Returns the seconds until the next time."""
        asked = now()
        try:
            try:
                state = self._main.state()
            except KeysRefused:  # they were retired, perhaps after a leak
                self._agree(self._terms.model_copy(update={"secret_keys": []}))
                raise
            with self._news:
                self._latest = state, asked
                self._news.notify_all()
            self._agree(self._terms.after(state))
        except Exception as error:
            self._reporter.failed("settings", _problem(error))
            self._probe_at = 0  # it may come back with another Redis
            return _REFUSED_SECONDS if isinstance(error, Mismatch) else _POLL_SECONDS
        self._reporter.done("settings", asked)
        return _POLL_SECONDS

    def _agree(self, terms: Terms) -> None:
        # As text, since the order of a split test's arms counts.
        if terms.model_dump_json() != self._terms.model_dump_json():
            terms.save(self._settings)
            self._terms = terms

    def _keep(self, name: str, pull: Callable[[State], None], pause: float = 0) -> None:
        seen, failures = None, 0
        while True:
            with self._news:
                while self._latest is seen or not self._latest:
                    self._news.wait()
                state, asked = seen = self._latest
            try:
                pull(state)
                self._reporter.done(name, asked)
                failures = 0
            except Superseded:
                continue
            except Exception as error:
                self._reporter.failed(name, _problem(error))
                failures = min(failures + 1, 10)
            time.sleep(min(2**failures / 8, _LONGEST_PAUSE_SECONDS) if failures else pause)

    def _is_wanted(self, snapshot: str) -> bool:
        return not self._latest or self._latest[0].snapshot == snapshot

    def _send_served(self, _: State) -> None:
        with closing(Inbox(self._settings)) as inbox:
            send_served(inbox, self._main)

    def _probe(self, _: State) -> None:
        if time.monotonic() >= self._probe_at:
            check_shared(self._settings, self._main)
            self._probe_at = time.monotonic() + _PROBE_SECONDS


def _problem(error: Exception) -> str:
    if isinstance(error, UserError):
        return str(error)
    if isinstance(error, OSError | sqlite3.Error):
        return cause(error)
    log.error("Following ran into a fault.", exc_info=error)
    return "Following ran into a fault. See the log."
