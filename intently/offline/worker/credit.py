"""The chore that credits clicks and purchases to the lists that led to them."""

from intently.core.fields import now
from intently.offline.earnings.crediting import credit
from intently.settings import Settings


def run(settings: Settings) -> None:
    credit(settings, now())
