"""A follower's start: is it safe to follow, and is there enough here to serve?"""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from filelock import FileLock, Timeout

from intently.app.errors import UserError
from intently.app.fields import now
from intently.app.following.formats import FORMATS
from intently.app.following.main import Main
from intently.app.following.probe import check_shared, redis_fingerprint
from intently.app.following.protocol import Shared, State, Unreachable, fingerprint
from intently.app.following.puller import Puller
from intently.app.following.terms import Terms, read_terms, secret_keys
from intently.app.settings import FOLLOWER_FILE, PREFIX, Settings

log = logging.getLogger("intently")

_LOCK = "following.lock"
_HARMLESS = {"intently.toml", "lost+found", _LOCK}


@contextmanager
def joined(settings: Settings) -> Iterator[Settings]:
    """Holds the data folder for this follower. Gives the settings in force."""
    _check_own(settings)
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(settings.path(_LOCK), blocking=False))
        except Timeout:
            raise UserError(f"Another follower uses {settings.data}. Give each its own.") from None
        with closing(Main(settings, FORMATS)) as main:
            try:
                _catch_up(settings, main)
            except Unreachable as error:
                _check_without_main(settings, error)
                log.warning("%s Serving what was copied before.", error)
        if ignored := sorted(settings.model_fields_set & Shared.model_fields.keys()):
            log.warning("The main instance's settings hold, and not these: %s.", ", ".join(ignored))
        yield read_terms(settings).over(settings)


def _check_own(settings: Settings) -> None:
    names = {path.name for path in settings.data.glob("[!.]*")} - _HARMLESS
    if names and FOLLOWER_FILE not in names:
        raise UserError(
            f"{settings.data} is not empty, and is no follower's folder. A follower would "
            "overwrite its catalog and snapshots. Name a new folder with --data."
        )
    if not settings.redis_url:
        raise UserError(f"A follower needs the main instance's Redis. Set {PREFIX}REDIS_URL.")
    if not settings.secret_key:
        raise UserError(
            f"A follower needs the main instance's secret key. Set {PREFIX}SECRET_KEY: "
            "`intently keys` prints it there."
        )


def _catch_up(settings: Settings, main: Main) -> None:
    asked, state = now(), main.state()
    _check_public_keys(settings, state.public_keys)
    if state.release != main.release:
        log.warning("The main instance runs release %s, and this %s.", state.release, main.release)
    terms, redis = _terms(settings, state), redis_fingerprint(settings)
    try:
        check_shared(settings, main)
    except Unreachable:
        if terms.redis != redis:
            raise
    terms.redis = redis
    terms.save(settings)
    with closing(Puller(settings, main)) as puller:
        puller.catch_up(state, asked)
    terms.whole = True
    terms.save(settings)


def _terms(settings: Settings, state: State) -> Terms:
    if (settings.data / FOLLOWER_FILE).exists():
        return read_terms(settings).after(state)
    return Terms(settings={}, public_keys=[], secret_keys=[]).after(state)


def _check_without_main(settings: Settings, error: Unreachable) -> None:
    terms = read_terms(settings) if (settings.data / FOLLOWER_FILE).exists() else None
    if not (terms and terms.whole):
        raise UserError(f"Cannot follow {settings.follow}. {error} There is no copy to serve yet.")
    if terms.redis != redis_fingerprint(settings):
        raise UserError(f"The redis_url is not the one that was shared before. {error}")
    if not set(terms.secret_keys) & set(map(fingerprint, secret_keys(settings))):
        raise UserError(f"The main instance had other keys than this secret_key. {error}")
    _check_public_keys(settings, terms.public_keys)


def _check_public_keys(settings: Settings, theirs: list[str]) -> None:
    own = {
        key.get_secret_value() for key in (settings.public_key, settings.other_public_key) if key
    }
    if own and not own & set(theirs):
        raise UserError(
            "The main instance has other keys. Give this one the same public_key, or none: "
            "a follower takes it from the main instance."
        )
