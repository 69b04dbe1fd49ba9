"""The largest inputs that freqpairs accepts. docs/input.md lists them for users."""

LINE_BYTES = 64 << 20
BASKET_ITEMS = 1_000_000
# With repeats. One task holds them all.
BASKET_ROWS = 100_000_000
# One such basket alone holds over a billion pairs.
BASKET_FREQUENT_ITEMS = 50_000
# They all reach the driver and every worker.
FREQUENT_ITEMS = 10_000_000
FREQUENT_TEXT_BYTES = 1 << 30
# One task holds a segment's whole top.
TOP = 10_000_000
BUCKETS = 1 << 30
PARTITIONS = 100_000
# On a cluster, every worker holds all of standard input in memory.
PIPE_TO_CLUSTER_BYTES = 1 << 30
