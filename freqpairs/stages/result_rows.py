"""A result's rows as they lie on the cluster."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from pyspark import RDD
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from freqpairs.stages.frames import to_frame


class ResultRows(NamedTuple):
    spark: SparkSession
    tables: RDD[pa.Table]
    schema: pa.Schema
    order: Sequence[tuple[str, str]]

    def frame(self) -> DataFrame:
        return to_frame(self.spark, self.tables, from_arrow_schema(self.schema, prefer_timestamp_ntz=True))

    def head(self, count: int, order: Sequence[tuple[str, str]] | None = None) -> pa.Table:
        """The first rows in order. Only that many of each partition come to the driver."""
        first = partial(_first_rows, schema=self.schema, count=count, order=list(order or self.order))
        [table] = first(self.tables.mapPartitions(first).collect())
        return table


def _first_rows(
    tables: Iterable[pa.Table], schema: pa.Schema, count: int, order: list[tuple[str, str]]
) -> list[pa.Table]:
    best = schema.empty_table()
    for table in filter(len, tables):
        best = pa.concat_tables([best, table]).combine_chunks()
        has_nulls = best[order[0][0]].null_count  # which the quicker selection may pass over
        best = best.take(
            pc.sort_indices(best, order)[:count] if has_nulls else pc.select_k_unstable(best, count, order)
        )
    return [best]
