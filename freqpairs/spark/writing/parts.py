"""Write a result through Spark, to a filesystem that tasks cannot open themselves."""

from collections import Counter
from collections.abc import Iterable, Iterator

import pyarrow as pa
from pyspark.sql import DataFrameWriter

from freqpairs.backends.base import Data
from freqpairs.backends.paths import Path
from freqpairs.io.output.encoding import Encoder
from freqpairs.io.output.write import Written
from freqpairs.spark.backend import SparkBackend
from freqpairs.spark.classic.paths import HadoopPath
from freqpairs.spark.frames import to_frame
from freqpairs.stages.result_rows import ResultRows

_LINES = pa.schema({"value": pa.string()})


def write_parts(backend: SparkBackend, rows: ResultRows, folder: Path, encoder: Encoder) -> list[Written]:
    """Write a file for each partition, and describe those that were written. Spark skips most empty partitions."""
    header = encoder.header(rows.schema)

    def sizes(number: int, tables: Iterable[pa.Table]) -> Iterator[tuple[int, int, int]]:
        """Yields for each table its partition, its rows, and how many of its cells a CSV file escapes."""
        for table in tables:
            yield number, len(table), encoder.lines(table)[1] if header else 0

    def lines(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
        yield pa.table([header], schema=_LINES)
        yield from (pa.table([encoder.lines(table)[0]], schema=_LINES) for table in tables)

    def writer(tables: Data[pa.Table], schema: pa.Schema) -> DataFrameWriter:
        return to_frame(backend, tables, schema).write.mode("append").option("maxRecordsPerFile", 0)

    if encoder.format == "parquet":
        writer(rows.tables, rows.schema).parquet(folder.uri)
    else:
        # CSV and JSON are encoded by the tasks, so that they are the same as on a mounted disk.
        writer(rows.tables.map_partitions(lines), _LINES).text(folder.uri, compression="none")
        for path in (entry.path for entry in folder.children("part-") if entry.path.name.endswith(".txt")):
            if not path.rename(folder / f"{path.name.removesuffix('txt')}{encoder.format}"):
                raise OSError(f"cannot rename {path.name}")

    row_counts: Counter[int] = Counter()
    escaped_cells: Counter[int] = Counter()
    for number, count, escaped in rows.tables.map_numbered(sizes).collect():
        row_counts[number] += count
        escaped_cells[number] += escaped
    parts = []
    for entry in folder.children("part-"):
        assert isinstance(entry.path, HadoopPath)
        name = entry.path.name
        number = int(name.split("-")[1])  # Spark names each file by the number of its partition.
        # Spark's writer does not show the bytes that it writes, so they are read back.
        parts.append(Written(name, row_counts.pop(number, 0), escaped_cells.pop(number, 0), entry.path.checksum()))
    return parts
