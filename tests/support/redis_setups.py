"""Redis as people run it, all on loopback. Each setup yields its `redis_url` and its servers."""

import shutil
import signal
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from tests.support.needs import missing, program
from tests.support.servers import free_port, running, wait_for

PASSWORD = "p@ss/w:rd #1"
LOGIN = f":{quote(PASSWORD, safe='')}@"
DURABLE = ("--appendonly", "yes", "--appendfsync", "always")
# The rule that docs/operate/deploy.md gives.
RIGHTS = "~intently:* +ping +info +select +asking +eval +evalsha +get +mget +set +del +@stream"
CLUSTER_RIGHTS = "+cluster|slots +command"


class Server:
    """One Redis process that a test may kill, pause and start again."""

    def __init__(self, folder, *options, binary=None, password=None, tls=None, config=None):
        self.port, self._stack = free_port(), ExitStack()
        self.url = f"redis://127.0.0.1:{self.port}"
        folder = folder / f"redis-{self.port}"
        folder.mkdir()
        self._command = [binary or program("redis-server")]
        if config:
            (folder / "redis.conf").write_text(config)
            self._command.append(folder / "redis.conf")
        self._command += [*options, "--bind", "127.0.0.1", "--dir", folder]
        self._command += [] if config else ["--save", "", "--repl-diskless-sync-delay", 0]
        self._command += ["--requirepass", password] if password else []
        secure = {}
        if tls:
            self._command += ["--port", 0, "--tls-port", self.port, "--tls-auth-clients", "no"]
            self._command += ["--tls-cert-file", tls.certificate, "--tls-key-file", tls.key]
            self._command += ["--tls-ca-cert-file", tls.certificate]
            self._command += ["--tls-replication", "yes", "--tls-cluster", "yes"]
            secure = {"ssl": True, "ssl_ca_certs": str(tls.certificate)}
        else:
            self._command += ["--port", self.port]
        once = Retry(NoBackoff(), 0)
        self.client = redis.Redis(
            "127.0.0.1", self.port, password=password, protocol=2, retry=once, **secure
        )

    def start(self):
        self.process = self._stack.enter_context(running(self._command, stdout=subprocess.DEVNULL))
        wait_for(self.client.ping)

    def kill(self):
        self.process.kill()
        self.process.wait()

    @contextmanager
    def paused(self):
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    @contextmanager
    def down(self):
        self.kill()
        try:
            yield
        finally:
            self.start()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.client.close()
        self.kill()
        self._stack.close()


class Setup(NamedTuple):
    url: str
    masters: list[Server]
    replicas: tuple[Server, ...] = ()
    sentinels: tuple[Server, ...] = ()


class Tls(NamedTuple):
    certificate: Path
    key: Path

    @classmethod
    def make(cls, folder):
        tls = cls(folder / "certificate.pem", folder / "key.pem")
        command = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
        command += " -subj /CN=redis -addext subjectAltName=IP:127.0.0.1"
        files = ["-out", tls.certificate, "-keyout", tls.key]
        subprocess.run(
            [program("openssl"), *command.split(), *files], check=True, capture_output=True
        )
        return tls

    @classmethod
    def signed(cls, folder):
        """As most guides do it: an authority with no key usage, and a certificate that it signs."""
        (folder / "authority").mkdir()
        authority = cls.make(folder / "authority")
        tls = cls(folder / "certificate.pem", folder / "key.pem")
        (folder / "names").write_text("subjectAltName=IP:127.0.0.1")
        for command in [
            "req -newkey rsa:2048 -nodes -subj /CN=server -keyout key.pem -out request.pem",
            "x509 -req -in request.pem -days 2 -extfile names -out certificate.pem"
            " -CA authority/certificate.pem -CAkey authority/key.pem -CAcreateserial",
        ]:
            words = [program("openssl"), *command.split()]
            subprocess.run(words, cwd=folder, check=True, capture_output=True)
        return authority, tls


def _hosts(servers):
    return ",".join(f"127.0.0.1:{server.port}" for server in servers)


@contextmanager
def plain(folder):
    with Server(folder) as server:
        yield Setup(server.url, [server])


@contextmanager
def password_and_tls(folder):
    tls = Tls.make(folder)
    with Server(folder, password=PASSWORD, tls=tls) as server:
        url = f"rediss://{LOGIN}{_hosts([server])}/3?ssl_ca_certs={tls.certificate}"
        yield Setup(url, [server])


@contextmanager
def valkey(folder):
    # Not put on the path, since that folder has a redis-server too.
    own = shutil.which(Path(__file__).parents[2] / ".tools/valkey/bin/valkey-server")
    with Server(folder, binary=own or program("valkey-server")) as server:
        yield Setup(f"valkey://{_hosts([server])}", [server])


def oldest_redis():
    own = shutil.which(Path(__file__).parents[2] / ".tools/redis-6.2/bin/redis-server")
    return own or missing("Redis 6.2 is not in .tools/redis-6.2; .ci/run installs it")


@contextmanager
def oldest(folder):
    """Redis 6.2, as `managed` sets it up."""
    with managed(folder, oldest_redis()) as setup:
        yield setup


@contextmanager
def managed(folder, binary=None):
    """No CONFIG, and a user who may do only what Intently needs."""
    with Server(
        folder, "--rename-command", "CONFIG", "", password="admin", binary=binary
    ) as server:
        server.client.execute_command("ACL SETUSER shop on", f">{PASSWORD}", *RIGHTS.split())
        yield Setup(f"redis://shop{LOGIN}{_hosts([server])}", [server])


@contextmanager
def sentinel(folder):
    """A master, a replica and three Sentinels, with TLS and two passwords."""
    tls = Tls.make(folder)
    with ExitStack() as stack:

        def start(*options, **more):
            return stack.enter_context(Server(folder, *options, tls=tls, **more))

        master = start("--masterauth", PASSWORD, password=PASSWORD)
        follow = "--masterauth", PASSWORD, "--replicaof", "127.0.0.1", master.port
        replica = start(*follow, password=PASSWORD)
        wait_for(lambda: replica.client.info()["master_link_status"] == "up")
        config = f"""
            sentinel monitor shop 127.0.0.1 {master.port} 2
            sentinel auth-pass shop "{PASSWORD}"
            sentinel down-after-milliseconds shop 2000
            sentinel failover-timeout shop 3000
        """
        sentinels = tuple(start("--sentinel", config=config, password="watch") for _ in range(3))
        options = f"ssl_ca_certs={tls.certificate}&sentinel_password=watch"
        url = f"rediss+sentinel://{LOGIN}{_hosts(sentinels)}/shop/1?{options}"
        yield Setup(url, [master], (replica,), sentinels)


@contextmanager
def cluster(folder, replicas=0):
    """Three masters, with TLS and few rights. The first has the replicas, and alone is named."""
    tls = Tls.make(folder)
    with ExitStack() as stack:
        nodes, buses = [], []
        for _ in range(3 + replicas):
            buses.append(free_port())
            options = ["--cluster-enabled", "yes", "--cluster-port", buses[-1]]
            options += ["--masterauth", PASSWORD]
            options += ["--cluster-node-timeout", 2000] if replicas else []
            nodes.append(stack.enter_context(Server(folder, *options, password=PASSWORD, tls=tls)))
        for number, slots in enumerate([(0, 5460), (5461, 10922), (10923, 16383)]):
            nodes[number].client.execute_command("CLUSTER", "ADDSLOTSRANGE", *slots)
            nodes[number].client.execute_command("CLUSTER", "SET-CONFIG-EPOCH", number + 1)
        for number, node in enumerate(nodes):
            for other, bus in zip(nodes[:number], buses, strict=False):
                node.client.execute_command("CLUSTER", "MEET", "127.0.0.1", other.port, bus)
        wait_for(
            lambda: all(node.client.cluster("INFO")["cluster_state"] == "ok" for node in nodes)
        )
        for node in nodes[3:]:
            node.client.execute_command("CLUSTER", "REPLICATE", node_id(nodes[0]))
            wait_for(lambda node=node: node.client.info()["master_link_status"] == "up")
        for node in nodes:
            rights = f"{RIGHTS} {CLUSTER_RIGHTS}".split()
            node.client.execute_command("ACL SETUSER shop on", f">{PASSWORD}", *rights)
        url = f"rediss+cluster://shop{LOGIN}{_hosts(nodes[:1])}?ssl_ca_certs={tls.certificate}"
        yield Setup(url, nodes[:3], tuple(nodes[3:]))


def node_id(node):
    return node.client.execute_command("CLUSTER", "MYID")
