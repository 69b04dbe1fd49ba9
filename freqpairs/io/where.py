"""`--where`: a Spark SQL condition, also on text, whose columns have no types."""

import pickle
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.errors import AnalysisException, ParseException
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as sql
from pyspark.sql.types import BinaryType, LongType, StringType, StructField, StructType

from freqpairs.errors import UsageError, excerpt, printable, redact
from freqpairs.io.cleaning import Cleaning, as_mask
from freqpairs.io.columns import Tables, find_column
from freqpairs.io.files import InputFile
from freqpairs.io.layouts import flat
from freqpairs.io.text_comparisons import with_typed_comparisons
from freqpairs.io.trees import children, kind
from freqpairs.kernels.encoding import encode
from freqpairs.kernels.jit import Array
from freqpairs.stages.frames import to_frame, to_tables

FILTERED = "filtered_rows"
_PARCEL = "freqpairs_parcel"
_NOT_COLUMNS = "current_date", "current_timestamp", "current_user"


class Condition:
    def __init__(self, spark: SparkSession, text: str) -> None:
        self.spark, self.text = spark, text
        try:
            self._tree = spark._jsparkSession.sessionState().sqlParser().parseExpression(text)
        except ParseException as error:
            raise self.refusal(error) from None

    def refusal(self, error: Exception) -> UsageError:
        reason = re.split(r" SQLSTATE|; line \d|;?\n", str(error).strip())[0]
        return UsageError(printable(redact(f"--where {excerpt(self.text)} is not a condition on this input: {reason}")))

    @property
    def columns(self) -> list[str]:
        return _columns(self._tree)

    def part_on(self, columns: Sequence[str]) -> tuple[str | None, bool]:
        """The part of the condition that these columns settle alone, and whether it is all of it."""
        terms = list(_terms(self._tree))
        on_columns = [
            term
            for term in terms
            if (used := _columns(term)) and all(find_column(name, columns, "the input") is not None for name in used)
        ]
        if len(on_columns) == len(terms):
            return self.text, True
        return " AND ".join(f"({term.sql()})" for term in on_columns) or None, False

    def on(self, frame: DataFrame, rewritten: str | None = None) -> Column:
        """The condition as a column that is never null, checked against the frame's columns."""
        test = sql.expr(rewritten or self.text)
        try:
            frame.where(test)
        except AnalysisException as error:
            raise self.refusal(error) from None
        return sql.coalesce(test, sql.lit(False))

    def on_text(self, frame: DataFrame, *, decimal_comma: bool) -> Column:
        return self.on(frame, with_typed_comparisons(self.text, self._tree, frame, decimal_comma=decimal_comma))


def prune_partitions(spark: SparkSession, files: list[InputFile], where: str) -> tuple[list[InputFile], str | None]:
    """Drop the files whose folders fail the condition. Returns what is left of the files and of the condition."""
    names = sorted({name for file in files for name in file.partitions})
    text, is_all = Condition(spark, where).part_on(names) if names else (None, False)
    if text is None:
        return files, where
    condition = Condition(spark, text)
    folders = [names[find_column(name, names, "the input") or 0] for name in condition.columns]
    values = [tuple(file.partitions.get(name) for name in folders) for file in files]
    distinct = list(dict.fromkeys(values))
    schema = _text_schema(condition.columns).add(_PARCEL, LongType())
    frame = spark.createDataFrame(
        spark.sparkContext.parallelize([(*row, i) for i, row in enumerate(distinct)], 1), schema
    )
    kept = {
        distinct[row[0]] for row in frame.where(condition.on_text(frame, decimal_comma=False)).select(_PARCEL).collect()
    }
    if not kept:
        raise UsageError(f"the input has no baskets: no partition folder meets --where {excerpt(where)}")
    return [file for file, row in zip(files, values, strict=True) if row in kept], None if is_all else where


def filter_text(tables: Tables, condition: Condition, kept_names: Sequence[str], *, decimal_comma: bool) -> Tables:
    """Keep the rows that meet the condition, and the columns that are not read for it alone.

    Spark sees each distinct combination of the condition's columns once. The rest of a table passes through it
    as a sealed parcel, in a row of its own before them.
    """
    columns, spark = condition.columns, condition.spark
    schema = _text_schema(columns).add(_PARCEL, BinaryType())
    sample = spark.createDataFrame(spark.sparkContext.emptyRDD(), schema)
    test = condition.on_text(sample, decimal_comma=decimal_comma)
    same_for_equal_rows = sample.where(test)._jdf.queryExecution().analyzed().condition().deterministic()
    named = tables.schema.names
    only_for_condition = [index for index, name in enumerate(named) if name not in kept_names]

    def send(part: tuple[pa.Table, Counter[str]]) -> pa.Table:
        table, left_out = part
        cells = [flat(table.column(named.index(name))) for name in columns]
        codes, firsts = encode(*cells) if cells and same_for_equal_rows else (np.arange(len(table)),) * 2
        rest = table.select([index for index in range(table.num_columns) if index not in only_for_condition])
        parcel = pa.array([pickle.dumps((rest, left_out, codes, len(firsts)), pickle.HIGHEST_PROTOCOL)])
        values = [
            pa.concat_arrays([pa.nulls(1, pa.string()), Cleaning(True).values(cell.take(firsts))]) for cell in cells
        ]
        return pa.table([*values, pa.concat_arrays([parcel, pa.nulls(len(firsts), pa.binary())])], schema.names)

    judged = to_frame(spark, tables.rdd.map(send), schema).select(_PARCEL, sql.when(sql.isnull(_PARCEL), test))
    kept_schema = pa.schema(field for field in tables.schema if field.name in kept_names)
    return tables._replace(rdd=to_tables(judged, 0).mapPartitions(_receive), schema=kept_schema)


def _receive(batches: Iterable[pa.Table]) -> Iterator[tuple[pa.Table, Counter[str]]]:
    missing = 0
    verdicts: list[Array] = []
    for batch in batches:
        while len(batch):
            if not verdicts:
                table, left_out, codes, distinct = pickle.loads(batch.column(0)[0].as_buffer())
                missing = distinct + 1  # the parcel's own row comes first
            verdicts.append(as_mask(batch.column(1)[:missing]))
            batch, missing = batch.slice(len(verdicts[-1])), missing - len(verdicts[-1])
            if not missing:
                keep, verdicts = np.concatenate(verdicts)[1:][codes], []
                yield table.filter(keep), left_out + Counter({FILTERED: int((~keep).sum())})


def _text_schema(names: Sequence[str]) -> StructType:
    return StructType([StructField(name, StringType()) for name in names])


def _terms(node: Any) -> Iterator[Any]:
    if kind(node) == "And":
        for child in children(node):
            yield from _terms(child)
    else:
        yield node


def _columns(node: Any) -> list[str]:
    if kind(node) == "UnresolvedAttribute":
        name = node.nameParts().head()
        return [] if name.lower() in _NOT_COLUMNS else [name]
    return list({name.lower(): name for child in children(node) for name in _columns(child)}.values())
