"""A real standalone Spark master with two workers, on loopback."""

import subprocess
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path

import httpx
import pytest

from tests.support.needs import missing, program
from tests.support.servers import free_port, running, wait_for

# For short-lived processes on a small machine.
_JAVA = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xverify:none"
_SETTINGS = {
    "spark.master.rest.enabled": "false",
    "spark.executor.memory": "600m",
    "spark.driver.extraJavaOptions": _JAVA,
    "spark.executor.extraJavaOptions": _JAVA,
    "spark.sql.shuffle.partitions": "2",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.locality.wait": "0",
}
_QUIET = """rootLogger.level = warn
rootLogger.appenderRef.console.ref = console
appender.console.type = Console
appender.console.name = console
appender.console.target = SYSTEM_ERR
"""


@contextmanager
def spark_cluster(folder):
    """The master's URL. The daemons' status pages cannot be switched off; they are on loopback."""
    program("java")
    found = find_spec("pyspark") or missing("pyspark is not installed: it is the extra `spark`")
    home = Path(found.origin).parent
    (folder / "spark-defaults.conf").write_text("".join(f"{a} {b}\n" for a, b in _SETTINGS.items()))
    (folder / "log4j2.properties").write_text(_QUIET)
    port, page = free_port(), free_port()
    url = f"spark://127.0.0.1:{port}"
    with pytest.MonkeyPatch.context() as patch, ExitStack() as stack:
        for name, value in {
            "SPARK_HOME": home,
            "SPARK_CONF_DIR": folder,
            "SPARK_LOCAL_DIRS": folder,
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_DAEMON_JAVA_OPTS": _JAVA,
        }.items():
            patch.setenv(name, str(value))
        log = stack.enter_context((folder / "daemons.log").open("w"))

        def start(daemon, *flags):
            command = [home / "bin" / "spark-class", f"org.apache.spark.deploy.{daemon}"]
            command += ["--host", "127.0.0.1", *flags]
            stack.enter_context(running(command, stdout=log, stderr=subprocess.STDOUT))

        def status():
            reply = httpx.get(f"http://127.0.0.1:{page}/json/", trust_env=False)
            # While it starts, every page is a notice in HTML.
            return reply.text.startswith("{") and reply.json()

        start("master.Master", "--port", port, "--webui-port", page)
        wait_for(status)
        for name in "ab":
            room = ["--cores", 1, "--memory", "1g", "--work-dir", folder / name]
            start("worker.Worker", "--webui-port", 0, *room, url)
        wait_for(lambda: status()["aliveworkers"] == 2)
        yield url
