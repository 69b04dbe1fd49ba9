"""Compiled loops: arrays in, arrays out. Nothing here imports PySpark."""
