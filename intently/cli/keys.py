import shlex

from intently.app.keys import load_keys
from intently.app.settings import load_settings
from intently.cli.terminal import DataFlag, results


def keys(data: DataFlag = None) -> None:
    """Print the two keys, as lines that a shell can evaluate."""
    for role, key in load_keys(load_settings(data=data))._asdict().items():
        results.print(f"INTENTLY_{role.upper()}_KEY={shlex.quote(key)}")
