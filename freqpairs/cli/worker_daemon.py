"""PySpark's daemon for local runs. It loads once what every Python worker needs, before it forks them."""

import contextlib
import importlib
import importlib.machinery
import os
import sys

if __name__ == "__main__":
    # Spark puts its zip of PySpark first, which has no compiled modules. The installed one is the same, with them.
    others = [path for path in sys.path if not path.endswith((".zip", ".jar"))]
    installed = importlib.machinery.PathFinder.find_spec("pyspark", others)
    if installed and any(
        path.startswith(os.path.join(os.path.dirname(installed.origin or ""), "")) for path in sys.path
    ):
        sys.path[:] = others
    # A fork keeps no threads, so the libraries must start none. The workers are parallel already.
    os.environ.update(OPENBLAS_NUM_THREADS="1", JE_ARROW_MALLOC_CONF="background_thread:false")
    with contextlib.redirect_stdout(sys.stderr):  # Spark reads the daemon's port from its standard output
        for module in ("pyspark.worker", "freqpairs.commands"):
            importlib.import_module(module)
    importlib.import_module("pyspark.daemon").manager()
