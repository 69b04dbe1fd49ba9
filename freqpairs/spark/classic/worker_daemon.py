"""PySpark's daemon for local runs. It loads once what every Python worker needs, before it forks them."""

import contextlib
import gc
import importlib
import importlib.machinery
import os
import sys

from freqpairs.backends.process import prepare_process
from freqpairs.spark import TASK_MODULES


def prefer_installed_pyspark() -> None:
    """Spark puts its zip of PySpark first on the path, and that has no bytecode, so every module would be compiled.

    If the zip lies inside an installed PySpark, that is the same release with its bytecode, and is used instead.
    """
    folders = [path for path in sys.path if not path.endswith((".zip", ".jar"))]
    installed = importlib.machinery.PathFinder.find_spec("pyspark", folders)
    if installed and installed.origin:
        package_folder = os.path.dirname(installed.origin) + os.sep
        if any(path.startswith(package_folder) for path in sys.path):
            sys.path[:] = folders


if __name__ == "__main__":
    prefer_installed_pyspark()
    prepare_process()
    with contextlib.redirect_stdout(sys.stderr):  # Spark reads the daemon's port from its standard output.
        for module in ("pyspark.worker", "pandas", *TASK_MODULES, "freqpairs.spark.classic.data"):
            importlib.import_module(module)
    gc.freeze()  # Otherwise the collection after every task would walk all that was loaded.
    importlib.import_module("pyspark.daemon").manager()
