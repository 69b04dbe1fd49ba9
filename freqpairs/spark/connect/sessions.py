"""Find, open and close sessions on a Spark Connect server. PySpark is imported only to open one."""

import contextlib
import os
import re
import socket
import sys
import threading
from typing import TYPE_CHECKING

from freqpairs.errors import RunError, UsageError
from freqpairs.spark.failures import plain_errors

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

PATIENCE_SECONDS = 10
_URL = re.compile(r"sc://(\[[0-9a-fA-F:]+\]|[^:/;@]+)(?::(\d{1,5}))?(?:/.*)?")


def active_session() -> "SparkSession | None":
    """The active Connect session. There can be none unless something else has imported PySpark's client."""
    session_class = getattr(sys.modules.get("pyspark.sql.connect.session"), "SparkSession", None)
    if session_class is None:
        return None
    session: SparkSession | None = session_class.getActiveSession()
    return session


def default_session() -> "SparkSession | None":
    """The active session, or else one on the server that the environment names."""
    session = active_session()
    if session is None and os.environ.get("SPARK_REMOTE"):
        return session_at(os.environ["SPARK_REMOTE"])
    return session


def session_at(url: str) -> "SparkSession":
    """A new session on the server at `url`."""
    parts = _URL.fullmatch(url)
    if not parts or int(parts[2] or 0) > 65535:
        raise UsageError("the address of a Spark Connect server must look like sc://HOST or sc://HOST:PORT")
    host, port = parts[1].strip("[]"), int(parts[2] or 15002)
    # PySpark would go on trying for ten minutes, so the port is tried first. That cannot be done through a proxy.
    has_proxy = any(name in os.environ for name in ("grpc_proxy", "https_proxy", "http_proxy"))
    if not has_proxy or host in ("localhost", "127.0.0.1"):
        try:
            socket.create_connection((host, port), PATIENCE_SECONDS).close()
        except OSError as error:
            raise RunError(
                f"no Spark Connect server answers at {host}:{port} ({error.strerror or error}). Check --remote"
            ) from None
    with plain_errors():
        try:
            from pyspark.sql import SparkSession

            return SparkSession.builder.remote(url).create()
        except ImportError:
            raise UsageError(
                "Spark Connect needs PySpark with its client's packages. Run: pip install 'pyspark[connect]'"
            ) from None


def leave(session: "SparkSession") -> None:
    """Stop what still runs, and free what is cached. A server that has gone must not hold up the exit."""

    def stop() -> None:
        with contextlib.suppress(Exception):
            session.interruptAll()
            session.stop()

    thread = threading.Thread(target=stop, daemon=True)
    thread.start()
    thread.join(PATIENCE_SECONDS)
