"""When each of the worker's chores last succeeded: the time of an empty file."""

from intently.settings import Settings

_FOLDER = "chores"


def mark_done(settings: Settings, chore: str) -> None:
    settings.path(_FOLDER).mkdir(exist_ok=True)
    (settings.data / _FOLDER / f"{chore}.done").touch()


def last_done(settings: Settings) -> dict[str, int]:
    marks = sorted((settings.data / _FOLDER).glob("*.done"))
    return {mark.stem: mark.stat().st_mtime_ns // 1000 for mark in marks}
