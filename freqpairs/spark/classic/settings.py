"""The settings for Spark on one machine, which the `freqpairs` command and `freqpairs-submit` both apply."""

import os
import re
import sys

from freqpairs.backends import machine

# The JVM only holds and moves packed blocks, and spills them to disk. The Python workers need the rest of the memory.
JVM_SHARE_OF_MEMORY = 0.25
SMALLEST_HEAP = 480 << 20
# This covers a core's two Python workers and its share of the JVM, with the smallest tasks that are still quick.
MEMORY_FOR_A_CORE = 700 << 20
# Below this heap, memory is so scarce that the JVM must take little beside it, and move its cache to disk early.
SMALL_HEAP = 1 << 30
_SMALL_HEAP_SETTINGS = {
    "spark.driver.defaultJavaOptions": "-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Xms64m -Xmn32m",
    "spark.memory.fraction": "0.3",
}


def local_master() -> str:
    """A master with as many of this machine's cores as its memory can serve."""
    cores = min(machine.cores(), machine.memory().total // MEMORY_FOR_A_CORE)
    return f"local[{max(1, cores)}]"


def local_launch() -> tuple[dict[str, str], dict[str, str]]:
    """The environment variables and the Spark settings for a local master."""
    from importlib import resources  # It is slow to load, and a run in process never needs it.

    heap = max(SMALLEST_HEAP, int(machine.memory().total * JVM_SHARE_OF_MEMORY))
    settings = parse_properties((resources.files(__package__) / "local.conf").read_text())
    settings["spark.driver.memory"] = os.environ.get("SPARK_DRIVER_MEMORY", f"{heap >> 20}m")
    settings["spark.pyspark.python"] = sys.executable
    variables = {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    if heap < SMALL_HEAP and "SPARK_DRIVER_MEMORY" not in os.environ:
        settings |= _SMALL_HEAP_SETTINGS
        variables["MALLOC_ARENA_MAX"] = "2"
    # In an ASCII locale, as under cron, the JVM cannot open a file whose name has other characters.
    locale = os.environ.get("LC_ALL") or os.environ.get("LC_CTYPE") or os.environ.get("LANG") or "C"
    if locale in ("C", "POSIX"):
        variables["LC_ALL"] = "C.UTF-8"
    return variables, settings


def parse_properties(text: str) -> dict[str, str]:
    r"""Read the format of Java's properties, in which Spark's files of settings are written.

    >>> parse_properties("# A comment\nspark.master yarn\nspark.app.name = pairs")
    {'spark.master': 'yarn', 'spark.app.name': 'pairs'}
    """
    unfolded = re.sub(r"\\\n[ \t]*", "", text)  # A backslash at the end of a line continues it.
    entries = re.findall(r"(?m)^[ \t]*([^\s#!=:][^\s=:]*)[ \t]*[=:]?(.*)", unfolded)
    return {key: re.sub(r"\\(\W)", r"\1", value.strip()) for key, value in entries}
