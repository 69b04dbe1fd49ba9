"""Data that the caller of the library holds in memory, such as a pandas or Polars DataFrame."""
