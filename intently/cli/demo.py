import json
import secrets
import shlex
from pathlib import Path
from tempfile import TemporaryDirectory

from intently.app.keys import load_keys
from intently.app.settings import Settings, load_settings
from intently.cli.serve import HostFlag, PortFlag
from intently.cli.terminal import messages, results
from intently.cli.train import run_training


def demo(host: HostFlag = None, port: PortFlag = None) -> None:
    """Train on a small simulated shop and serve it. Nothing is kept."""
    given = load_settings(host=host, port=port)
    messages.print("Setting up a simulated shop. The first start also compiles the ranking code.")
    from intently.app.api import server
    from intently.app.snapshot.folder import Snapshots
    from intently.offline.simulate.shop import write_shop
    from intently.offline.worker.beside import worker_beside

    with TemporaryDirectory(prefix="intently-demo-") as scratch:
        # Defaults for all else, so that simulated events never reach a real shop's Redis.
        data = Path(scratch) / "data"
        settings = Settings.model_construct(data=data, host=given.host, port=given.port)
        listener = server.listen(settings)
        shop = write_shop(Path(scratch) / "shop", events=40_000, visitors=2_000, items=300)
        run_training(settings, [shop.events], shop.catalog)

        snapshots = Snapshots(settings.path("snapshots"))
        best_seller = snapshots.load(snapshots.ids()[-1]).models.catalog.ids[0]
        query = {
            "visitor_id": f"anon_{secrets.token_hex(16)}",
            "events": [{"type": "view", "item_id": best_seller}],
            "n": 5,
            "fields": ["title"],
        }
        address, keys = server.address(listener), load_keys(settings)
        curl = ["curl", f"{address}/v1/recommendations"]
        curl += ["-H", f"Authorization: Bearer {keys.secret}", "-d", json.dumps(query)]
        results.print(f"\nThe simulated shop is at {address}, with its API described at /docs.")
        results.print(f"View an item and get a list:\n\n{shlex.join(curl)}\n\nCtrl-C stops it.")
        with worker_beside(settings):
            server.serve(settings, listener)
