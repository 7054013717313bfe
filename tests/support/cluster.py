"""Real PostgreSQL and S3 servers, on loopback."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg
from obstore.exceptions import BaseError
from obstore.store import S3Store

from tests.support.needs import missing
from tests.support.servers import free_port, running, wait_for

BUCKET = "shops"
_QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def _program(name, *folders):
    found = shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ["PATH"]]))
    return found or missing(f"{name} is not installed")


class Server:
    """A process that a test may kill, and start again on the same data and port."""

    def __init__(self):
        self._running = ExitStack()
        self.process = None

    def start(self):
        self.process = self._running.enter_context(self._launched())
        wait_for(self._answers)

    def kill(self):
        """With its children, as when its machine dies."""
        children = subprocess.run(["pgrep", "-P", str(self.process.pid)], capture_output=True)
        for pid in (self.process.pid, *map(int, children.stdout.split())):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self._running.close()


class Postgres(Server):
    def __init__(self, folder):
        super().__init__()
        self._folder, self.port = folder, free_port()
        self._bin = Path(_program("initdb", *Path("/usr/lib/postgresql").glob("*/bin"))).parent
        self._user = {"user": "postgres"} if os.geteuid() == 0 else {}  # it refuses to run as root
        if self._user:
            shutil.chown(folder, "postgres")
        initdb = [
            self._bin / "initdb",
            "-D",
            folder,
            "-U",
            "shop",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "-N",
        ]
        subprocess.run(initdb, check=True, cwd=folder, **_QUIET, **self._user)

    def url(self, name="postgres"):
        return f"postgresql://shop@127.0.0.1:{self.port}/{name}"

    def new_database(self):
        """The URL of an empty one."""
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {(name := 'shop_' + secrets.token_hex(4))}")
        return self.url(name)

    def _launched(self):
        Path(self._folder, "postmaster.pid").unlink(missing_ok=True)
        # Tests kill processes and not machines, so what the kernel holds is safe without fsync.
        flags = ["-D", self._folder, "-h", "127.0.0.1", "-p", self.port, "-k", "", "-F"]
        return running([self._bin / "postgres", *flags], cwd=self._folder, **_QUIET, **self._user)

    def _answers(self):
        with suppress(psycopg.OperationalError), psycopg.connect(self.url()):
            return True
        return False


class S3(Server):
    """SeaweedFS."""

    def __init__(self, folder):
        super().__init__()
        self._folder = folder
        self._weed = _program("weed", Path(__file__).parents[2] / ".tools/seaweedfs/bin")
        with ExitStack() as probes:
            sockets = [
                probes.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(8)
            ]
            self._ports = [one.getsockname()[1] for one in sockets]
        self.endpoint = f"http://127.0.0.1:{self._ports[0]}"
        # Without an endpoint and keys, a client would look for a cloud's metadata address.
        self.env = {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ACCESS_KEY_ID": "made-up",
            "AWS_SECRET_ACCESS_KEY": "made-up",
            "AWS_REGION": "us-east-1",
        }

    def new_prefix(self):
        return f"s3://{BUCKET}/{secrets.token_hex(4)}"

    def _launched(self):
        parts = ("s3", "master", "volume", "filer")
        names = [f"-{part}.port{kind}" for part in parts for kind in ("", ".grpc")]
        flags = [f"{name}={port}" for name, port in zip(names, self._ports, strict=True)]
        flags += ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3", "-s3.port.iceberg=0"]
        flags += ["-master.telemetry=false", "-master.volumeSizeLimitMB=256", "-volume.max=20"]
        command = [self._weed, "server", f"-dir={self._folder}", *flags]
        # It takes the keys in its variables for its administrator's.
        return running(command, cwd=self._folder, env=os.environ | self.env, **_QUIET)

    def _answers(self):
        """An administrator's first write also makes the bucket."""
        config = {name.lower(): value for name, value in self.env.items()}
        options = {"client_options": {"allow_http": True}, "retry_config": {"max_retries": 0}}
        with suppress(BaseError, FileNotFoundError):
            return S3Store(BUCKET, config=config, **options).put("ready", b"x" * 10_000)
        return False


@contextmanager
def started(kind):
    # Not under pytest's own folder, which the user `postgres` may not enter.
    with TemporaryDirectory(prefix="intently-test-") as folder:
        server = kind(folder)
        try:
            server.start()
            yield server
        finally:
            if server.process:
                server.kill()
