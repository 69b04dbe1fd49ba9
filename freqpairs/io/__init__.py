"""Files and tables in (`source`), and results out (`write`, `publish`)."""
