"""Output that only Spark can write: files on remote filesystems, and catalog tables."""
