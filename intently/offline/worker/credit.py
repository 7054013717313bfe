"""The chore that credits clicks and purchases to the lists that led to them."""

from intently.app.fields import now
from intently.app.settings import Settings
from intently.offline.earnings.crediting import credit


def run(settings: Settings) -> None:
    credit(settings, now())
