from intently.app.settings import Settings


def run(settings: Settings) -> None:
    pass
