"""Classic Spark, where the driver has a JVM of its own: the stages run on RDDs, and files go through Hadoop."""
