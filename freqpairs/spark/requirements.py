"""Tell users what to install when a run needs Spark, and PySpark or Java is missing."""

import importlib.util
import os
import re
import shutil
import subprocess

from freqpairs.errors import RunError

INSTALL_PYSPARK = "Install freqpairs with its extra 'spark', or run: pip install 'pyspark>=3.5,<5'"
_INSTALL_JAVA = "Install Java 17 (such as with apt install openjdk-17-jre-headless), or point JAVA_HOME at it"


def require_pyspark() -> None:
    if importlib.util.find_spec("pyspark") is None:
        raise RunError(
            "this run needs Spark, and PySpark is not installed",
            f"{INSTALL_PYSPARK}. To use a Spark that is already on this machine, start the run with freqpairs-submit",
        )


def java_problem(spark_version: str | None) -> RunError | None:
    """Why this machine's Java cannot run that version of Spark, or None if it can."""
    java_home = os.environ.get("JAVA_HOME")
    java = shutil.which("java", path=os.path.join(java_home, "bin") if java_home else None)
    if not java:
        place = f"in JAVA_HOME ({java_home})" if java_home else "on the PATH"
        return RunError(f"Spark needs Java, and there is none {place}", _INSTALL_JAVA)
    needed = 8 if spark_version is None or spark_version.startswith("3") else 17
    banner = subprocess.run([java, "-version"], capture_output=True, text=True, check=False).stderr
    version = re.search(r'version "(?:1\.)?(\d+)', banner)
    if version and int(version[1]) >= needed:
        return None
    fault = f"is Java {version[1]}" if version else "does not run"
    spark = f"Spark {spark_version}" if spark_version else "Spark"
    return RunError(f"{spark} needs Java {needed} or newer, but {java} {fault}", _INSTALL_JAVA)
