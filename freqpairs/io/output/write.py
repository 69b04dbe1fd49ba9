"""Write a result into a folder or one file, as Parquet, CSV or JSON Lines, and check that all of them arrived."""

import errno
import os
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import IO, Any, NamedTuple

import pyarrow as pa

from freqpairs.backends.base import T, U
from freqpairs.backends.machine import cores
from freqpairs.backends.paths import Path, reason
from freqpairs.errors import RunError, printable
from freqpairs.io.cluster import cluster_of
from freqpairs.io.output.checksums import Checksum, ChecksumWriter
from freqpairs.io.output.encoding import Encoder
from freqpairs.io.output.folders import DRAFT_MARK
from freqpairs.io.output.publish import Destination
from freqpairs.kernels.encoding import spans_of
from freqpairs.options.output import WriteOptions
from freqpairs.stages.result_rows import ResultRows

# Text is made from so many rows at a time, so that threads can share the work, and each piece of it stays small.
_SLICE_ROWS = 1 << 15

# This must be called on a machine that can open the folder. It returns what the summary records of the output.
FinishFolder = Callable[[], dict[str, Any]]


class Written(NamedTuple):
    """What the task for one part wrote, wherever it may have landed."""

    name: str
    rows: int
    escaped_cells: int
    checksum: Checksum
    attempt: str | None = None  # The file has this hidden name until the folder is finished.


def write_rows(rows: ResultRows, folder: Path, options: WriteOptions, destination: Destination) -> FinishFolder:
    """Write the parts, and return the step that checks them."""
    encoder = Encoder(options.output_format, options.csv_verbatim)
    single_file = options.single_file or destination.is_one_object
    if single_file and destination.is_remote:
        # Only a task can open the folder, so one task gets all the rows, sorted.
        rows = ResultRows.of(rows.backend, rows.to_arrow())
        single_file = False
    if single_file:
        name = _part_name(0, encoder)
        with (folder / name).create() as file:
            parts = [_write(file, encoder, rows.schema, name, rows.in_order(), threads=cores())]
    elif folder.local:
        parts = rows.tables.map_numbered(partial(_write_part, folder.local, encoder, rows.schema)).collect()
    else:
        parts = cluster_of(rows.backend, f"the filesystem of {folder}").write_parts(rows, folder, encoder)
    return partial(_finish_folder, folder, parts, rows.count, encoder)


def write_sorted(rows: ResultRows, file: IO[bytes], options: WriteOptions) -> int:
    """Write all rows to one file on the driver, in order. Return the number of cells that got an apostrophe."""
    encoder = Encoder(options.output_format, options.csv_verbatim)
    written, escaped_cells = _write_tables(file, encoder, rows.schema, rows.in_order(), threads=cores())
    if written != rows.count:
        raise RunError(f"{written:,} of the {rows.count:,} rows arrived, so the result was not written")
    return escaped_cells


def _finish_folder(folder: Path, parts: list[Written], count: int, encoder: Encoder) -> dict[str, Any]:
    """Give the parts their final names, and check that they hold `count` rows."""
    # Two attempts at one task may write the rows in different orders. The one whose checksum is known is kept.
    for part in parts:
        if part.attempt:
            (folder / part.attempt).rename(folder / part.name)
    names = [entry.path.name for entry in folder.children()]
    for name in names:
        if name.endswith(".attempt"):
            (folder / name).delete()
    # Some committers leave files of their own, which are part of the result too.
    files = [name for name in names if not name.startswith(".") and name not in ("_SUCCESS", DRAFT_MARK)]
    present = set(files)
    checksums = {part.name: part.checksum for part in parts if part.name in present}
    arrived = sum(part.rows for part in parts if part.name in present)
    if not checksums or arrived != count:
        raise RunError(
            f"{arrived:,} of the {count:,} rows arrived, so the executors do not share {folder.parent} with the "
            "driver. Write to HDFS, an object store or a shared disk"
        )
    (folder / "_SUCCESS").write(b"")
    output: dict[str, Any] = {"format": encoder.format}
    if encoder.format == "csv":
        output["csv_escaped_cells"] = sum(part.escaped_cells for part in parts)
    return output | {"files": files, "checksums": checksums}


def cannot_write(folder: object, error: OSError) -> RunError:
    message = f"cannot write the result in {folder}: {reason(error)}"
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        message += ". Free some space, or give --output a folder on another disk"
    return RunError(message)


def _part_name(number: int, encoder: Encoder) -> str:
    return f"part-{number:05}.{encoder.format}"


def _write_part(
    folder: str, encoder: Encoder, schema: pa.Schema, number: int, tables: Iterable[pa.Table]
) -> Iterator[Written]:
    """Write one task's part to a mounted disk, under a name of its own, as two attempts may run at once."""
    name = _part_name(number, encoder)
    attempt = f".{name}.{uuid.uuid4().hex}.attempt"
    if os.path.isdir(folder):  # If this machine lacks it, the driver will miss the rows, and say so.
        try:
            with open(os.path.join(folder, attempt), "wb") as file:
                written = _write(file, encoder, schema, name, tables)
        except OSError as error:
            raise cannot_write(printable(os.path.dirname(folder)), error) from None
        yield written._replace(attempt=attempt)


def _write(
    target: IO[bytes], encoder: Encoder, schema: pa.Schema, name: str, tables: Iterable[pa.Table], threads: int = 1
) -> Written:
    file = ChecksumWriter(target)
    rows, escaped_cells = _write_tables(file, encoder, schema, tables, threads)
    return Written(name, rows, escaped_cells, file.checksum)


def _write_tables(
    file: IO[bytes] | ChecksumWriter, encoder: Encoder, schema: pa.Schema, tables: Iterable[pa.Table], threads: int
) -> tuple[int, int]:
    """Return the number of rows, and of cells that got an apostrophe."""
    rows = 0
    escaped_cells = 0
    if encoder.format == "parquet":
        import pyarrow.parquet as pq  # It is slow to load, and a run that only prints does not need it.

        repetitive = [field.name for field in schema if not pa.types.is_floating(field.type)]
        with pq.ParquetWriter(file, schema, use_dictionary=repetitive, store_schema=False) as writer:
            for table in filter(len, tables):
                writer.write_table(table)
                rows += len(table)
        return rows, escaped_cells
    file.writelines(f"{line}\n".encode() for line in encoder.header(schema))
    slices = (table.slice(start, _SLICE_ROWS) for table in tables for start in range(0, len(table), _SLICE_ROWS))
    for lines, escaped in _map_in_order(partial(encoder.lines, end="\n"), slices, threads):
        data, starts, ends = spans_of(lines)
        file.write(data[starts[0] : ends[-1]].data)
        rows += len(lines)
        escaped_cells += escaped
    return rows, escaped_cells


def _map_in_order(work: Callable[[T], U], values: Iterable[T], threads: int) -> Iterator[U]:
    """Like a thread pool's `map`, which would take all values at once, but with only a few of them in memory."""
    if threads == 1:
        yield from map(work, values)
        return
    pending: deque[Future[U]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for value in values:
            pending.append(pool.submit(work, value))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
