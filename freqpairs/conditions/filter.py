"""A condition that is bound to a schema. It travels to the tasks, which need no parser for it."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from freqpairs.arrays import plain_column
from freqpairs.conditions.arrays import as_flags
from freqpairs.conditions.pruning import Range, range_test
from freqpairs.conditions.steps import Batch, Call, Logic, OnDistinct, Step
from freqpairs.conditions.types import STRING

_NONDETERMINISTIC_CALL = re.compile(
    r"\b(rand\w*|uniform|uuid|shuffle|reflect|java_method|input_file_name|\w+_id)`?\s*\(", re.IGNORECASE
)


def is_deterministic(sql: str) -> bool:
    """Whether two rows with the same values get the same answer. It reads the text, to see into subqueries too."""
    return not _NONDETERMINISTIC_CALL.search(sql)


class Filter:
    """Either it can be evaluated on Arrow, or `needs_spark` says why Spark must evaluate `spark_sql`."""

    def __init__(self, spark_sql: str, step: Step | None, needs_spark: str | None = None) -> None:
        self.spark_sql = spark_sql
        self.needs_spark = needs_spark
        self._step = _on_distinct_text(step) if step else None
        self._range_test = range_test(step) if step else None

    def mask(self, table: pa.Table) -> npt.NDArray[np.bool_]:
        """Mark the rows that meet the condition."""
        if self._step is None:
            raise RuntimeError(f"only Spark can evaluate {self.needs_spark}")
        if not table.num_rows:
            return np.zeros(0, np.bool_)
        columns = {name: _in_one_piece(table.column(name)) for name in self._step.names}
        return as_flags(self._step.evaluate(Batch(columns, table.num_rows)))

    def may_hold(self, ranges: Mapping[str, Range]) -> bool:
        """Return false only if no row with values in these ranges can meet the condition."""
        return self._range_test is None or self._range_test(ranges)


def _in_one_piece(column: pa.ChunkedArray) -> pa.Array:
    chunks = plain_column(column).chunks
    return chunks[0] if len(chunks) == 1 else pa.concat_arrays(chunks)


def _on_distinct_text(step: Step) -> Step:
    """Text repeats, so each test on it is made on its distinct values."""
    joins_tests = isinstance(step, Logic) or (isinstance(step, Call) and step.op == "not")
    if joins_tests and len(step.names) > 1:
        return replace(step, args=tuple(map(_on_distinct_text, step.args)))
    if step.columns and all(column.type == STRING for column in step.columns):
        return OnDistinct(step.type, (step,))
    return replace(step, args=tuple(map(_on_distinct_text, step.args)))
