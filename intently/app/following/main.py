"""The main instance, as a follower calls it. No message here holds its address or a key."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from typing import Any

import httpx

from intently.app.following.protocol import (
    ROUTES,
    Mismatch,
    Release,
    Shared,
    State,
    Unreachable,
    fingerprint,
)
from intently.app.following.terms import secret_keys
from intently.app.settings import Settings

# Connecting is given up early, so that a machine that comes back is noticed soon.
_TIMEOUT = httpx.Timeout(5, connect=2)


class KeysRefused(Mismatch):
    pass


class Rejected(Unreachable):
    """The main instance will never take this request."""


class Main:
    def __init__(self, settings: Settings, formats: dict[str, int]) -> None:
        self.release = version("intently")
        self._formats = formats
        self._keys = secret_keys(settings)
        self._key = self._keys[0]
        self._client = httpx.Client(
            base_url=f"{settings.follow}{ROUTES}",
            headers={"Accept-Encoding": "identity"},
            timeout=_TIMEOUT,
            verify=ssl.create_default_context(),  # the system's authorities, or SSL_CERT_FILE's
            trust_env=False,  # or the secret key would go to any proxy that a variable names
        )

    def state(self) -> State:
        for key in [key for key in self._keys if key != self._key]:
            with suppress(KeysRefused):
                return self._state()
            self._key = key
        return self._state()

    def read(self, method: str, path: str, **options: Any) -> bytes:
        with self.stream(method, path, **options) as response:
            return response.read()

    @contextmanager
    def stream(
        self, method: str, path: str, start: int = 0, **options: Any
    ) -> Iterator[httpx.Response]:
        headers = {b"Authorization": f"Bearer {self._key}".encode()}
        headers |= {b"Range": b"bytes=%d-" % start} if start else {}
        try:
            with self._client.stream(method, path, headers=headers, **options) as response:
                if not response.is_success:
                    raise _failure(response)
                yield response
        except httpx.HTTPError as error:
            why = str(error) if isinstance(error, httpx.ConnectError) else type(error).__name__
            raise Unreachable(f"The main instance does not answer: {why.rstrip('.')}.") from None

    def close(self) -> None:
        self._client.close()

    def _state(self) -> State:
        answer = self.read("POST", "state", json={"secret_keys": [*map(fingerprint, self._keys)]})
        try:
            theirs = Release.model_validate_json(answer)
        except ValueError:
            raise Unreachable("What answers at the main instance's address is not one.") from None
        if theirs.formats == self._formats:
            with suppress(ValueError):  # as with a setting that this release lacks
                state = State.model_validate_json(answer)
                Shared.model_validate(state.settings)
                return state
        raise Mismatch(
            f"The main instance runs release {theirs.release}, whose data this release, "
            f"{self.release}, cannot read. Run the same release on both."
        )


def _failure(response: httpx.Response) -> Exception:
    status, detail = response.status_code, ""
    if response.headers.get("content-type") == "application/problem+json":  # and not a proxy's page
        if status in (401, 403):
            return KeysRefused(
                "The main instance has other keys. Give this one the same secret_key: "
                "`intently keys` prints it there."
            )
        if status == 421:
            return Mismatch("That instance is itself a follower. Follow the main one.")
        with suppress(ValueError, LookupError, TypeError):
            response.read()
            detail = f" {response.json()['detail']:.300}"
        if status == 422:
            return Rejected(f"The main instance answered 422.{detail}")
    if status in (404, 413) or response.is_redirect:
        detail = f" Check its address and root_path, and that any proxy passes on {ROUTES}/."
    return Unreachable(f"The main instance answered {status}.{detail}")
