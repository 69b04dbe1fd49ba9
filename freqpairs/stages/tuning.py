"""The settings that change how pairs are counted, and never which."""

from dataclasses import dataclass

MERGE_COUNTS = "merge-counts"
ROUTE_BASKETS = "route-baskets"


@dataclass(frozen=True)
class Tuning:
    task_bytes: int  # the most data that a task works on at once; every other size follows from it
    plan: str = "auto"
    bitmap: bool = False
    buckets: int | None = None
    partitions: int | None = None
    no_guesses: bool = False  # guess nothing of the input from a sample: cut no text file, and read all JSON for types
    spark_reads: bool = False  # leave Parquet and ORC to Spark's readers, as Arrow cannot read some file

    @property
    def block_bytes(self) -> int:
        """Input is read in pieces that, with their working copies, stay in the processor's last cache."""
        return self.task_bytes // 32

    @property
    def table_bytes(self) -> int:
        """Columns in memory are roomier than the text or the codes of the same rows."""
        return 2 * self.block_bytes

    @property
    def block_items(self) -> int:
        return self.block_bytes // 4

    @property
    def regroup_bytes(self) -> int:
        """Grouping by key needs about four times the rows' own size."""
        return self.task_bytes // 3
