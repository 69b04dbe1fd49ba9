"""Everything that imports PySpark. It implements the interfaces of `backends` and `io.cluster`.

`launch` starts or reaches Spark. `classic/` runs the stages on RDDs, and `connect/` runs them on a Spark Connect
server. `reading/` and `writing/` handle what only Spark can read and write: remote filesystems, DataFrames and catalog
tables. The other modules here are shared by those four.
"""

# Between them, these modules import nearly all that a task runs. Loading them ahead saves the first tasks that time.
TASK_MODULES = "freqpairs.analysis.columns", "freqpairs.io.baskets", "freqpairs.io.output.write"
