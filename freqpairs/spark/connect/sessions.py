"""Reach a Spark Connect server. PySpark is imported only then."""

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
    sessions = getattr(sys.modules.get("pyspark.sql.connect.session"), "SparkSession", None)
    session: SparkSession | None = sessions and sessions.getActiveSession()
    return session


def usual_session() -> "SparkSession | None":
    """The active one, or else one on the server that the environment names."""
    url = os.environ.get("SPARK_REMOTE")
    return active_session() or (session_at(url) if url else None)


def session_at(url: str) -> "SparkSession":
    if not (parts := _URL.fullmatch(url)) or int(parts[2] or 0) > 65535:
        raise UsageError("the address of a Spark Connect server must look like sc://HOST or sc://HOST:PORT")
    host, port = parts[1].strip("[]"), int(parts[2] or 15002)
    # PySpark would go on trying for ten minutes. Through a proxy, only it can try.
    if not {"grpc_proxy", "https_proxy", "http_proxy"} & os.environ.keys() or host in ("localhost", "127.0.0.1"):
        try:
            socket.create_connection((host, port), PATIENCE_SECONDS).close()
        except OSError as error:
            raise RunError(
                f"no Spark Connect server answers at {host}:{port} ({error.strerror or error}). Check --remote"
            ) from None
    from pyspark.sql import SparkSession

    with plain_errors():
        try:
            return SparkSession.builder.remote(url).create()
        except ImportError:
            raise UsageError("Spark Connect needs more packages. Run: pip install 'pyspark[connect]'") from None


def leave(session: "SparkSession") -> None:
    """Stop what still runs, and free what is cached. A server that has gone must not hold up the exit."""

    def stop() -> None:
        with contextlib.suppress(Exception):
            session.interruptAll()
            session.stop()

    thread = threading.Thread(target=stop, daemon=True)
    thread.start()
    thread.join(PATIENCE_SECONDS)
