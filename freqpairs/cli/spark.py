"""Start and stop Spark for the command line."""

import contextlib
import importlib
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, cast

from freqpairs.cli.arguments import JobOptions
from freqpairs.errors import RunError, UsageError, printable, redact

if TYPE_CHECKING:
    from pyspark import SparkContext
    from pyspark.sql import SparkSession

# conf/local.conf says the same for spark-submit, and gives the reasons.
LOCAL_SETTINGS = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.python.unix.domain.socket.enabled": "true",
}
# The JVM only holds and moves packed blocks, and spills them to disk. The Python workers need the rest.
JVM_SHARE_OF_MEMORY = 0.25


class _SessionOnDemand:
    """Stands in for the session. Starting Spark SQL takes two seconds, and local text and Parquet never need it."""

    def __init__(self, context: "SparkContext") -> None:
        self.sparkContext = context

    @cached_property
    def _session(self) -> "SparkSession":
        from pyspark.sql import SparkSession

        return SparkSession.getActiveSession() or SparkSession.builder.getOrCreate()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._session, name)


def get_or_start(job: JobOptions, *, uses_catalog: bool) -> "SparkSession":
    from pyspark import SparkContext
    from pyspark.sql import SparkSession

    if (
        "SPARK_REMOTE" in os.environ
        or (job.master or "").startswith("sc://")
        or "SPARK_CONNECT_MODE_ENABLED" in os.environ
    ):
        raise UsageError(
            "Spark Connect is not supported, as it has no RDDs or broadcast variables. "
            "Unset SPARK_REMOTE, and use spark-submit or a --master such as local[*]"
        )
    if SparkContext._active_spark_context:
        return cast(SparkSession, _SessionOnDemand(SparkContext._active_spark_context))

    submitted = "PYSPARK_GATEWAY_PORT" in os.environ
    master = job.master or (None if submitted else "local[*]")
    settings = {"spark.ui.showConsoleProgress": "false", **({"spark.master": master} if master else {})}
    if not submitted:
        settings |= {"spark.app.name": "freqpairs"}
        if master and master.startswith("local"):
            os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
            os.environ["PYSPARK_PYTHON"] = sys.executable
            settings["spark.python.daemon.module"] = "freqpairs.cli.worker_daemon"
            settings |= LOCAL_SETTINGS | {"spark.driver.memory": os.environ.get("SPARK_DRIVER_MEMORY", jvm_memory())}
    with tempfile.TemporaryFile() as jvm_log, _interrupts_deferred():
        try:
            with contextlib.nullcontext() if job.verbose or submitted else _errors_to(jvm_log):
                return _start(settings, verbose=job.verbose, uses_catalog=uses_catalog)
        except Exception as error:
            jvm_log.seek(0)
            raise _start_failure(error, jvm_log.read().decode(errors="replace")) from None


def cancel_jobs() -> None:
    """Safe in a signal handler: another thread has another connection to the JVM."""

    def cancel() -> None:
        with contextlib.suppress(Exception):  # Spark is not up yet, or the JVM had the signal too
            sys.modules["pyspark"].SparkContext._active_spark_context.cancelAllJobs()

    thread = threading.Thread(target=cancel, daemon=True)
    thread.start()
    thread.join(2)


def abandon_call() -> None:
    """Drop this thread's connection, or its next call would get the answer to the one that was interrupted."""
    with contextlib.suppress(Exception):  # Spark is not up yet
        sys.modules["pyspark"].SparkContext._gateway._gateway_client.get_thread_connection().close()


def stop() -> None:
    if "pyspark" not in sys.modules:
        return
    from pyspark import SparkContext

    gateway, context = SparkContext._gateway, SparkContext._active_spark_context
    if context:
        with contextlib.suppress(Exception):  # the JVM may have had the signal too
            context.stop()
    # A JVM that PySpark started ends when its input closes. Wait, so that none outlives this process.
    if process := getattr(gateway, "proc", None):
        process.stdin.close()
        try:
            process.wait(10)
        except subprocess.TimeoutExpired:
            process.kill()


def _start(settings: dict[str, str], *, verbose: bool, uses_catalog: bool) -> "SparkSession":
    from pyspark import SparkConf, SparkContext
    from pyspark.sql import SparkSession

    # Numba and Arrow load while the JVM starts.
    loading = threading.Timer(0.2, importlib.import_module, ["freqpairs.cli.job"])
    loading.start()
    try:
        SparkContext._ensure_initialized(conf=SparkConf(loadDefaults=False).setAll(list(settings.items())))
        conf = SparkConf().setAll(list(settings.items()))
        # In cluster mode the log is all that is left of a driver, and it is in nobody's way.
        if not verbose and conf.get("spark.submit.deployMode") != "cluster":
            conf.setIfMissing("spark.log.level", "OFF")
        if uses_catalog:
            conf.setIfMissing("spark.sql.catalogImplementation", "hive")
        return cast(SparkSession, _SessionOnDemand(SparkContext(conf=conf)))
    finally:
        loading.join()


def jvm_memory() -> str:
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    for limit in ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"):  # in a container
        with contextlib.suppress(OSError, ValueError):
            memory = min(memory, int(Path(limit).read_text()))
    return f"{max(1024, int(memory * JVM_SHARE_OF_MEMORY) >> 20)}m"


@contextlib.contextmanager
def _errors_to(file: IO[bytes]) -> Iterator[None]:
    """The JVM keeps the standard error that it starts with."""
    sys.stderr.flush()
    saved = os.dup(2)
    os.dup2(file.fileno(), 2)
    try:
        yield
    finally:
        sys.stderr.flush()
        os.dup2(saved, 2)
        os.close(saved)


@contextlib.contextmanager
def _interrupts_deferred() -> Iterator[None]:
    """A JVM that is still starting cannot be stopped, so Ctrl-C waits for it."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    interrupts: list[int] = []

    def defer(number: int, _: object) -> None:
        interrupts.append(number)

    before = signal.signal(signal.SIGINT, defer)
    try:
        yield
    finally:
        # This also replaces PySpark's own handler, which calls the JVM over the very connection that it interrupted.
        signal.signal(signal.SIGINT, before)
        if interrupts:
            signal.raise_signal(signal.SIGINT)


def java_problem(spark_version: str | None) -> RunError | None:
    needed = 8 if (spark_version or "3").startswith("3") else 17
    remedy = "Install Java 17 (such as with apt install openjdk-17-jre-headless), or point JAVA_HOME at it"
    home = os.environ.get("JAVA_HOME")
    java = shutil.which("java", path=os.path.join(home, "bin") if home else None)
    if not java:
        return RunError(
            f"Spark needs Java, and there is none {f'in JAVA_HOME ({home})' if home else 'on the PATH'}. {remedy}"
        )
    said = subprocess.run([java, "-version"], capture_output=True, text=True, check=False).stderr
    version = re.search(r'version "(?:1\.)?(\d+)', said)
    if not version or int(version[1]) < needed:
        found = f"is Java {version[1]}" if version else "does not run"
        spark = f"Spark {spark_version}" if spark_version else "Spark"
        return RunError(f"{spark} needs Java {needed} or newer, but {java} {found}. {remedy}")
    return None


def _start_failure(error: Exception, jvm_log: str) -> Exception:
    import pyspark

    if problem := java_problem(pyspark.__version__):
        return problem
    cause = re.search(r"\b\w*(?:Exception|Error): (?!An error occurred)(.*)", f"{error}\n{jvm_log}")
    reason = printable(redact(cause[1] if cause else str(error).partition("\n")[0]))
    if "master" in reason.lower():
        return UsageError(f"Spark did not start: {reason}. Check --master")
    return RunError(f"Spark did not start: {reason}. For its log, give --verbose")
