import shlex
from typing import Annotated, Literal

import typer

from intently.cli.terminal import DataFlag, messages, open_storage, results
from intently.settings import load_settings

Role = Literal["secret", "public"]


def keys(
    rotate: Annotated[
        Role | None, typer.Option(help="Make a new key. The old one works until it is retired.")
    ] = None,
    retire: Annotated[Role | None, typer.Option(help="Stop the old key from working.")] = None,
    data: DataFlag = None,
) -> None:
    """Print the two keys, as lines that a shell can evaluate."""
    from intently.storage.database.keys import load_keys, retire_key, rotate_key

    with open_storage(load_settings(data=data)) as storage:
        if rotate:
            rotate_key(storage, rotate)
        if retire:
            retire_key(storage, retire)
        found = load_keys(storage)
    for role, key, other in (
        ("secret", found.secret, found.other_secret),
        ("public", found.public, found.other_public),
    ):
        results.print(f"INTENTLY_{role.upper()}_KEY={shlex.quote(key)}")
        if other:
            messages.print(f"Another {role} key works too, until it is retired.")
