"""Find the Spark that is installed on this machine, without starting it."""

import os
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

from freqpairs.errors import RunError
from freqpairs.spark.requirements import INSTALL_PYSPARK


class Installation(NamedTuple):
    """A distribution of Spark, or pip's PySpark."""

    submit: str  # This is the path of its spark-submit.
    home: Path

    @property
    def defaults_file(self) -> Path:
        return Path(os.environ.get("SPARK_CONF_DIR") or self.home / "conf", "spark-defaults.conf")

    @property
    def version(self) -> str | None:
        jar = next(self.home.glob("jars/spark-core_*.jar"), None)  # An example is spark-core_2.13-4.0.1.jar.
        return jar.stem.split("-")[2] if jar else None


def find_spark() -> Installation:
    """Look in SPARK_HOME if it is set. Otherwise look on the PATH, and then beside this Python."""
    home = os.environ.get("SPARK_HOME")
    if home:
        submit = shutil.which("spark-submit", path=os.path.join(home, "bin"))
        if not submit:
            raise RunError(f"found no bin/spark-submit in SPARK_HOME ({home})", "Point it at Spark, or unset it")
        return Installation(submit, Path(home))
    submit = shutil.which("spark-submit") or shutil.which("spark-submit", path=os.path.dirname(sys.executable))
    if not submit:
        raise RunError("found no spark-submit", f"{INSTALL_PYSPARK}. Or point SPARK_HOME at the Spark to use")
    # pip puts the script in its environment's bin/, and the rest of Spark among the packages.
    prefix = Path(submit).resolve().parents[1]
    return Installation(submit, next(prefix.glob("lib/python*/*-packages/pyspark"), prefix))
