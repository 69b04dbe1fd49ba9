"""Input that only Spark can read or filter: files on remote filesystems, DataFrames and catalog tables."""
