"""A session on the cluster, or a plain message that says why there is none."""

import os
import re
import shutil
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from threading import Timer
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from intently.core.errors import UserError

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_SECONDS_FOR_MASTER, _SECONDS_FOR_WORKERS = 5, 300
_SETTINGS = {
    # It has no login, and its query plans name visitors.
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    # A failure is told once, by `connected`, and not as each task's stack trace.
    "spark.log.level": "FATAL",
    # It sends the Python line of every expression to Java, for errors that nobody is shown.
    "spark.python.sql.dataFrameDebugging.enabled": "false",
    # The finished tables are as large as the snapshot.
    "spark.driver.maxResultSize": "0",
    # An executor that is given back takes the checkpoints of `keep` with it.
    "spark.dynamicAllocation.enabled": "false",
}
_OTHER_MASTERS = re.compile(r"yarn|k8s://.+|local(\[.+\])?")
_WRAPPING = re.compile(r"^An error occurred while|in awaitResult|^\t")
_LOOPBACK = {"spark.driver.bindAddress": "127.0.0.1", "spark.driver.host": "127.0.0.1"}


@contextmanager
def connected(url: str) -> Iterator["SparkSession"]:
    """Spark's own errors in the block come out as a `UserError`."""
    _need_programs()
    _need_master(url)
    from py4j.protocol import Py4JError
    from pyspark.errors import PySparkException
    from pyspark.sql import SparkSession

    here = re.match(r"local\b|spark://(localhost|127\.0\.0\.1):", url)
    builder = SparkSession.builder.master(url).appName("intently train")
    try:
        with builder.config(
            map={**_SETTINGS, **(_LOOPBACK if here else {})}
        ).getOrCreate() as spark:
            _need_workers(spark, url)
            yield spark
    except (Py4JError, PySparkException) as error:
        raise UserError(f"Spark at {url} failed: {_cause(error)}") from None


def _need_programs() -> None:
    if not (find_spec("pyspark") and find_spec("pyarrow")):
        raise UserError("--spark needs an extra. In a clone, run: pip install '.[spark]'")
    home = os.environ.get("JAVA_HOME")
    if not shutil.which(Path(home, "bin", "java") if home else "java"):
        raise UserError("--spark needs Java 17 or later. Install it, or name it in JAVA_HOME.")


def _need_master(url: str) -> None:
    """Spark itself would try for a minute."""
    if _OTHER_MASTERS.fullmatch(url):
        return
    for master in url.removeprefix("spark://").split(","):
        try:
            address = urlsplit(f"//{master}")
            if not (url.startswith("spark://") and address.hostname and address.port):
                raise ValueError
            socket.create_connection((address.hostname, address.port), _SECONDS_FOR_MASTER).close()
        except ValueError:
            raise UserError(f"Write --spark as spark://HOST:PORT, not {url}.") from None
        except OSError:
            continue
        return
    raise UserError(f"No Spark master answers at {url}.")


def _need_workers(spark: "SparkSession", url: str) -> None:
    """Spark itself would wait for ever."""
    from py4j.protocol import Py4JError

    patience = Timer(_SECONDS_FOR_WORKERS, spark.sparkContext.cancelAllJobs)
    patience.start()
    try:
        spark.range(1, numPartitions=1).collect()
    except Py4JError as error:
        if "cancelled" not in str(error):
            raise
        raise UserError(
            f"No worker of {url} took work in {_SECONDS_FOR_WORKERS} s. One needs a free core, "
            "`spark.executor.memory` to spare, and a route to this machine."
        ) from None
    finally:
        patience.cancel()


def _cause(error: Exception) -> str:
    """What went wrong, without Java's stack. It may lie under exceptions that only wrap it."""
    lines = [line.strip(": ") for line in str(error).splitlines()]
    told = [line for line in lines if line and not _WRAPPING.search(line)]
    return told[0].removeprefix("Caused by: ") if told else type(error).__name__
