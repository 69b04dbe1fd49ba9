"""Spark. `classic` and `rdds` run the stages on RDDs, and `connect` and `connect_data` on a Spark Connect server.

`launch` starts or reaches Spark, and `internals` holds every private call. The rest is what only Spark can read and
write: `hadoop` filesystems and their `files`, DataFrames and catalog tables.
"""

# Between them, these import nearly all that a task runs. Loading them ahead saves the first tasks that time.
TASK_MODULES = "freqpairs.analysis.columns", "freqpairs.io.baskets", "freqpairs.io.output.write"
