"""Write a result's rows into a folder as Parquet, CSV or JSON Lines."""

import os
import uuid
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyspark.sql import functions as sql

from freqpairs.errors import RunError
from freqpairs.io.columns import quoted
from freqpairs.io.hadoop import HadoopPath
from freqpairs.io.publish import DRAFT_MARK
from freqpairs.options import WriteOptions
from freqpairs.stages.result_rows import ResultRows

# What a spreadsheet would run. An apostrophe is in it so that taking one off every cell that has one is exact.
_FORMULA = r"^(\s*[=+\-@\x{ff1d}\x{ff0b}\x{ff0d}\x{ff20}]|['\t\r])"
_PLAIN_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"

# By default Spark writes times to the millisecond, which could make two items one.
_TIMES = {"timestampFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSSXXX", "timestampNTZFormat": "yyyy-MM-dd'T'HH:mm:ss.SSSSSS"}
# By default Spark trims, and escapes with backslashes.
_RFC_4180 = {"header": "true", "escape": '"', "ignoreLeadingWhiteSpace": "false", "ignoreTrailingWhiteSpace": "false"}
_SPARK_OPTIONS = {"parquet": {}, "csv": _RFC_4180 | _TIMES, "json": {"ignoreNullFields": "false"} | _TIMES}


def write_rows(rows: ResultRows, folder: HadoopPath, options: WriteOptions) -> dict[str, Any]:
    """Returns what the summary records of the output."""
    details: dict[str, Any] = {"format": options.output_format}
    if options.output_format == "csv":
        details["csv_escaped_cells"] = 0 if options.csv_verbatim else int(rows.tables.map(_count_formulas).sum())
        if details["csv_escaped_cells"]:
            rows = rows._replace(tables=rows.tables.map(_escape_formulas))
    if options.output_format == "json":
        rows = rows._replace(tables=rows.tables.map(_without_infinities))

    expected: list[str] = []
    if options.output_format == "parquet" and folder.local and not options.single_file:
        expected = rows.tables.mapPartitionsWithIndex(partial(_write_parquet, folder.local, rows.schema)).collect()
        (folder / "_SUCCESS").write(b"")
    else:
        frame = rows.frame()
        if options.single_file:
            keys = [
                sql.desc(quoted(name)) if way == "descending" else sql.asc_nulls_last(quoted(name))
                for name, way in rows.order
            ]
            frame = frame.repartition(1).sortWithinPartitions(*keys)
        frame.write.format(options.output_format).options(**_SPARK_OPTIONS[options.output_format]).mode("append").save(
            folder.uri
        )

    names = [entry.path.name for entry in folder.children()]
    for name in names:
        if name.endswith(".attempt"):
            (folder / name).delete()
    # Some committers leave files of their own, which are part of the result too.
    files = [name for name in names if not name.startswith(".") and name not in ("_SUCCESS", DRAFT_MARK)]
    if not any(name.startswith("part-") for name in files) or set(expected) - set(files):
        raise RunError(
            f"the executors do not share {folder.parent} with the driver. Write to HDFS, an object store or a shared "
            "disk"
        )
    return details | {"files": files}


def _write_parquet(folder: str, schema: pa.Schema, number: int, tables: Iterable[pa.Table]) -> Iterator[str]:
    """On a mounted disk the workers write their columns as they are, which is several times as fast as Spark's rows."""
    name = f"part-{number:05}.parquet"
    attempt = os.path.join(folder, f".{name}.{uuid.uuid4().hex}.attempt")
    repetitive = [field.name for field in schema if not pa.types.is_floating(field.type)]
    if not os.path.isdir(folder):  # the driver will miss the file, and say so
        yield name
        return
    with pq.ParquetWriter(pa.OSFile(attempt, "wb"), schema, use_dictionary=repetitive, store_schema=False) as writer:
        for table in tables:
            if len(table):
                writer.write_table(table)
    os.replace(attempt, os.path.join(folder, name))
    yield name


def _formulas(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.and_not(pc.match_substring_regex(column, _FORMULA), pc.match_substring_regex(column, _PLAIN_NUMBER))


def _count_formulas(table: pa.Table) -> int:
    count = 0
    for column in table.columns:
        if column.type == pa.string():
            values, counts = pc.value_counts(column).flatten()
            count += pc.sum(counts.filter(_formulas(values)), min_count=0).as_py()
    return count


def _escape_formulas(table: pa.Table) -> pa.Table:
    def escape(column: pa.ChunkedArray) -> pa.ChunkedArray:
        return pc.if_else(_formulas(column), pc.binary_join_element_wise("'", column, ""), column)

    return pa.table(
        [escape(column) if column.type == pa.string() else column for column in table.columns], schema=table.schema
    )


def _without_infinities(table: pa.Table) -> pa.Table:
    """JSON has no number for them."""
    columns = [
        pc.if_else(pc.is_inf(each), None, each) if pa.types.is_floating(each.type) else each for each in table.columns
    ]
    return pa.table(columns, schema=table.schema)
