"""A `user_token`, which the shop's server signs, becomes a `user_id` here and goes no further."""

from collections.abc import Sequence

import jwt
from pydantic import TypeAdapter

from intently.app.problems import Refusal
from intently.clock import now
from intently.core.errors import FieldError
from intently.core.fields import DAY, MINUTE, SECOND, Id
from intently.core.placeholders import is_placeholder
from intently.core.query import Query, SentEvent

# A token cannot be revoked, so it must lapse. The minutes are for a shop's clock that runs ahead.
LONGEST_LIFE = DAY + 5 * MINUTE
# A page has one. Checking a signature costs as much as several events do.
MAX_TOKENS = 100

_ID: TypeAdapter[str] = TypeAdapter(Id)


def log_in_events(events: Sequence[SentEvent], secrets: Sequence[str], field: str = "") -> None:
    customers: dict[str, str | None] = {}
    for index, event in enumerate(events):
        _log_in(event, secrets, f"{field}[{index}].user_token", customers)


def log_in_query(query: Query, secrets: Sequence[str]) -> None:
    _log_in(query, secrets, "user_token", {})
    log_in_events(query.events or (), secrets, "events")
    query.share_ids()


def _log_in(
    sent: SentEvent | Query, secrets: Sequence[str], field: str, customers: dict[str, str | None]
) -> None:
    if sent.user_token is None:
        return
    token, sent.user_token = sent.user_token.get_secret_value(), None
    if token not in customers:
        if len(customers) == MAX_TOKENS:
            raise FieldError(field, f"a request holds at most {MAX_TOKENS} different tokens")
        customers[token] = _customer(token, secrets, field)
    if sent.user_id not in (None, customers[token]):
        raise _refused(field, "it names another customer than user_id does")
    sent.user_id = customers[token]


def _customer(token: str, secrets: Sequence[str], field: str) -> str | None:
    """None for a token that a shop signed for a guest, whose id is a placeholder such as 0."""
    secret, *others = secrets
    try:
        # Customer numbers are often integers, and `iat` would fail on a clock a second ahead.
        claims = jwt.decode(
            token,
            secret,
            algorithms=["HS256"],
            options={"require": ["sub", "exp"], "verify_sub": False, "verify_iat": False},
        )
        customer, expires = _ID.validate_python(claims["sub"]), int(claims["exp"]) * SECOND
    except jwt.ExpiredSignatureError:
        raise _refused(field, "it has expired") from None
    except (jwt.PyJWTError, ValueError, TypeError, OverflowError):
        if others:
            return _customer(token, others, field)
        raise _refused(
            field, "this is a JWT with `sub` and `exp`, signed with HS256 and the secret key"
        ) from None
    if expires > now() + LONGEST_LIFE:
        raise _refused(field, "its `exp` is Unix time in seconds, at most 24 hours ahead")
    return None if is_placeholder(customer) else customer


def _refused(field: str, message: str) -> Refusal:
    return Refusal(403, [FieldError(field, message)])
