"""Spark Connect, where the client can only send queries: the stages run on DataFrames, through `mapInArrow`."""
