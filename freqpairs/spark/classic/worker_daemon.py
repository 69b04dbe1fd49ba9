"""PySpark's daemon for local runs. It loads once what every Python worker needs, before it forks them."""

import contextlib
import gc
import importlib
import importlib.machinery
import os
import sys

from freqpairs.backends.process import prepare_process
from freqpairs.spark import TASK_MODULES

if __name__ == "__main__":
    # Spark puts its zip of PySpark first, which has no compiled modules. The installed one is the same, with them.
    others = [path for path in sys.path if not path.endswith((".zip", ".jar"))]
    installed = importlib.machinery.PathFinder.find_spec("pyspark", others)
    if installed and any(
        path.startswith(os.path.join(os.path.dirname(installed.origin or ""), "")) for path in sys.path
    ):
        sys.path[:] = others
    prepare_process()
    with contextlib.redirect_stdout(sys.stderr):  # Spark reads the daemon's port from its standard output
        for module in ("pyspark.worker", "pandas", *TASK_MODULES, "freqpairs.spark.classic.data"):
            importlib.import_module(module)
    gc.freeze()  # or the collection after every task would walk all that was loaded
    importlib.import_module("pyspark.daemon").manager()
