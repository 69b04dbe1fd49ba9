"""Parquet, ORC and Feather, each as a schema and groups of rows that can be read apart."""

import contextlib
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from freqpairs.arrays.types import with_leaves
from freqpairs.backends import machine
from freqpairs.io.tables import decoded_bytes
from freqpairs.io.typed.feather_sizes import FeatherSizes
from freqpairs.stages.tuning import Tuning

if TYPE_CHECKING:
    from freqpairs.conditions.pruning import Range

# So many values tell how long a column's texts are, which a dictionary hides from Parquet's own figures.
PROBE_VALUES = 1 << 10
SMALLER_BATCHES = "Write it in smaller batches, as pandas' to_feather does with chunksize=65536, or as Parquet"


class RowGroup(NamedTuple):
    """Rows that can be read apart from the others: a row group of Parquet, a stripe of ORC or a batch of Feather."""

    rows: int
    values: int  # With a column of lists, there are more values than rows.
    sizes: Mapping[str, int]  # the bytes of each column before compression
    ranges: "Mapping[str, Range] | None" = None  # the statistics of each column, if the format has them


class Reader(Protocol):
    """An open file. Each format has a class with these members, which is listed in `FORMATS`."""

    footer: Any  # The parsed footer, which spares a task from parsing it again. It is None if there is none to keep.
    footer_bytes: int
    is_empty: bool

    @property
    def schema(self) -> pa.Schema: ...

    def groups(self, names: Sequence[str], ranged: Sequence[pa.Field] = ()) -> list[RowGroup]:
        """The groups of rows, with the sizes of the columns `names` and any statistics of the columns `ranged`."""

    def read(self, start: int, stop: int, stored: pa.Schema, tuning: Tuning) -> Iterator[pa.Table]:
        """Read the `stored` columns of the groups from `start` up to `stop`."""


class Parquet:
    """An open Parquet file. Parquet stores a nested column as several flat ones, which it calls leaves."""

    def __init__(self, source: pa.NativeFile, footer: Any = None) -> None:
        self._source = source
        self._file = self._open(footer)
        self.footer = self._file.metadata
        self.footer_bytes = self.footer.serialized_size
        self.is_empty = not self.footer.num_rows
        self._leaves: dict[str, list[int]] = {}
        for leaf, path in enumerate(self._file.column_paths):
            self._leaves.setdefault(path[0], []).append(leaf)

    @property
    def schema(self) -> pa.Schema:
        def with_zone(field: pa.Field) -> pa.Field:
            # Spark and Hive write instants as INT96, which has no mark for that.
            if "timestamp" in str(field.type) and any(
                self.footer.schema.column(leaf).physical_type == "INT96" for leaf in self._leaves[field.name]
            ):
                return field.with_type(with_leaves(field.type, _in_utc))
            return field

        return pa.schema(map(with_zone, self._file.schema_arrow))

    def groups(self, names: Sequence[str], ranged: Sequence[pa.Field] = ()) -> list[RowGroup]:
        """The row groups, with the sizes of the columns `names` and the statistics of the columns `ranged`."""
        return [self._group(number, names, ranged) for number in range(self.footer.num_row_groups)]

    def read(self, start: int, stop: int, stored: pa.Schema, tuning: Tuning) -> Iterator[pa.Table]:
        """Read the `stored` columns of a run of row groups, in tables of about `tuning.table_bytes`."""
        names = stored.names
        numbers = list(range(start, min(stop, self.footer.num_row_groups)))
        groups = [self._group(number, names) for number in numbers]
        rows = max(1, sum(group.rows for group in groups))
        values_per_row = max(1, sum(group.values for group in groups) / rows)
        row_bytes = {name: sum(group.sizes[name] for group in groups) / rows for name in names}
        repetitive: list[str] = []
        if rows * values_per_row > 4 * PROBE_VALUES:
            repetitive, text_bytes = self._probe_texts(numbers, stored, row_bytes, values_per_row)
            row_bytes |= text_bytes
        file = self._open(self.footer, self._leaves_of(repetitive)) if repetitive else self._file
        # A number takes eight bytes in memory, however well the file packs it.
        bytes_in_memory = sum(max(8, size) for size in row_bytes.values()) + 8 * (values_per_row - 1)
        batch_rows = int(tuning.table_bytes / max(1, bytes_in_memory)) or 1
        for batch in file.iter_batches(batch_rows, numbers, self._leaves_of(names), use_threads=False):
            yield pa.Table.from_batches([batch])

    def _probe_texts(
        self, numbers: list[int], stored: pa.Schema, row_bytes: Mapping[str, float], values_per_row: float
    ) -> tuple[list[str], dict[str, float]]:
        """Read the first rows of the columns of text, to see how much they grow when they are decoded.

        Return the columns that had better stay dictionaries, and the decoded bytes per row of the others.
        """
        texts = [field.name for field in stored if "string" in str(field.type) or "binary" in str(field.type)]
        if not texts:
            return [], {}
        flat = [name for name in texts if not pa.types.is_nested(stored.field(name).type)]
        coded = [name for name in flat if self._has_dictionary(numbers[0], name)]
        file = self._open(self.footer, self._leaves_of(coded))
        probe_rows = int(PROBE_VALUES / values_per_row) or 1
        probe = pa.table(next(file.iter_batches(probe_rows, numbers, self._leaves_of(texts), use_threads=False)))
        decoded = {name: decoded_bytes(probe.select([name])) / len(probe) for name in texts}
        # A dictionary's longest text may come in no row of the probe, and yet in most of the others.
        repetitive = [name for name in coded if max(decoded[name], _longest(probe[name]) / 8) > 2 * row_bytes[name]]
        return repetitive, {name: max(decoded[name], row_bytes[name]) for name in texts if name not in repetitive}

    def chunks(self, start: int, stop: int, names: Sequence[str]) -> list[tuple[int, int]]:
        """Where in the file each of these columns starts and stops, in each of these groups."""
        byte_ranges = []
        for group in map(self.footer.row_group, range(start, stop)):
            for chunk in map(group.column, self._leaves_of(names)):
                if chunk.num_values:
                    first = min(filter(None, (chunk.dictionary_page_offset, chunk.data_page_offset)), default=0)
                    byte_ranges.append((first, first + chunk.total_compressed_size))
        return byte_ranges

    def _open(self, footer: Any, dictionaries: Sequence[int] = ()) -> pq.ParquetReader:
        """Use the bare reader, as `pq.ParquetFile` would double the cost of a small file."""
        reader = pq.ParquetReader()
        reader.open(
            self._source,
            metadata=footer,
            read_dictionary=dictionaries,
            # Without these two, whole columns would be read at once, and by another thread.
            buffer_size=1 << 20,
            pre_buffer=False,
            coerce_int96_timestamp_unit="us",
            page_checksum_verification=True,
        )
        return reader

    def _leaves_of(self, names: Sequence[str]) -> list[int]:
        return [leaf for name in names for leaf in self._leaves[name]]

    def _has_dictionary(self, number: int, name: str) -> bool:
        return any(
            "DICTIONARY" in each for each in self.footer.row_group(number).column(self._leaves[name][0]).encodings
        )

    def _group(self, number: int, names: Sequence[str], ranged: Sequence[pa.Field] = ()) -> RowGroup:
        group = self.footer.row_group(number)
        chunks = {name: [group.column(leaf) for leaf in self._leaves[name]] for name in names}
        sizes = {name: sum(chunk.total_uncompressed_size for chunk in leaves) for name, leaves in chunks.items()}
        values = max((chunk.num_values for leaves in chunks.values() for chunk in leaves), default=0)
        ranges = {field.name: _range(chunks[field.name][0].statistics, field.type, group.num_rows) for field in ranged}
        return RowGroup(group.num_rows, values, sizes, ranges)


class Orc:
    """An open ORC file. Arrow gives neither its footer nor its statistics."""

    footer: Any = None
    footer_bytes = 0

    def __init__(self, source: pa.NativeFile, footer: Any = None) -> None:
        from pyarrow import orc

        self._file = orc.ORCFile(source)
        self.schema = self._file.schema
        self.is_empty = not self._file.nrows

    def groups(self, names: Sequence[str], ranged: Sequence[pa.Field] = ()) -> list[RowGroup]:
        return _even_groups(self._file.nstripes, self._file.nrows, 4 * self._file.file_length, names, self.schema)

    def read(self, start: int, stop: int, stored: pa.Schema, tuning: Tuning) -> Iterator[pa.Table]:
        # Columns are asked for by number, as a name with a dot would be taken for a path.
        places = [self.schema.get_field_index(name) for name in stored.names] or [0]
        for number in range(start, min(stop, self._file.nstripes)):
            yield pa.Table.from_batches([self._file.read_stripe(number, places)])


class Feather:
    """An open Feather (Arrow IPC) file. It has no statistics."""

    footer: Any = None
    footer_bytes = 0

    def __init__(self, source: pa.NativeFile, footer: Any = None) -> None:
        self._source = source
        self._file = pa.ipc.open_file(source)
        self.schema = self._file.schema
        self.is_empty = not self._file.num_record_batches

    def groups(self, names: Sequence[str], ranged: Sequence[pa.Field] = ()) -> list[RowGroup]:
        count = self._file.num_record_batches
        if not count:
            return []
        rows = count * FeatherSizes(self._source, self.schema, [0]).of_batch(0).rows  # The first batch stands for all.
        return _even_groups(count, max(count, rows), 2 * self._source.size(), names, self.schema)

    def read(self, start: int, stop: int, stored: pa.Schema, tuning: Tuning) -> Iterator[pa.Table]:
        places = [place for place, name in enumerate(self.schema.names) if name in stored.names] or [0]
        options = pa.ipc.IpcReadOptions(included_fields=places, use_threads=False)
        file = pa.ipc.open_file(self._source, options=options)
        sizes = FeatherSizes(self._source, self.schema, places)
        for number in range(start, min(stop, file.num_record_batches)):
            rows, nbytes = sizes.of_batch(number)
            if nbytes <= tuning.task_bytes:
                yield pa.Table.from_batches([file.get_batch(number)])
                continue
            with machine.room_for(nbytes, "a batch of the Feather file", SMALLER_BATCHES):
                table = pa.Table.from_batches([file.get_batch(number)])
            # Later steps may copy what they get, so they get a part at a time.
            part_rows = max(1, rows * tuning.table_bytes // nbytes)
            for first_row in range(0, len(table), part_rows):
                yield table.slice(first_row, part_rows)
            del table


# Each is called with the open file, and with its `footer` if that was parsed earlier.
FORMATS: dict[str, Callable[[pa.NativeFile, Any], Reader]] = {"parquet": Parquet, "orc": Orc, "feather": Feather}


def only_arrow_reads(format: str) -> bool:
    """Whether Spark has no reader for the format, so that it can only fetch such a file's bytes."""
    return format in FORMATS and format not in ("parquet", "orc")


def _even_groups(count: int, rows: int, nbytes: int, names: Sequence[str], schema: pa.Schema) -> list[RowGroup]:
    """Guess at groups of equal size, for the formats that do not say how large each one is."""
    if not rows:
        return []
    group_rows = math.ceil(rows / count)
    return [RowGroup(group_rows, group_rows, dict.fromkeys(names, nbytes // count // len(schema)))] * count


def _longest(column: pa.ChunkedArray) -> int:
    """The length in bytes of the longest text in the column's dictionaries."""
    coded = [chunk.dictionary for chunk in column.chunks if pa.types.is_dictionary(chunk.type)]
    return max((pc.max(pc.binary_length(values)).as_py() or 0 for values in coded), default=0)


def _in_utc(data_type: pa.DataType) -> pa.DataType:
    return pa.timestamp("us", "UTC") if pa.types.is_timestamp(data_type) else data_type


def _range(statistics: Any, data_type: pa.DataType, rows: int) -> "Range":
    from freqpairs.conditions.pruning import Range

    if statistics is None:
        return Range(None, None, None, rows)
    low = high = None
    if statistics.has_min_max:
        # A bound that cannot be converted, such as a date beyond Python's range, rules nothing out.
        with contextlib.suppress(ValueError, OverflowError, TypeError, pa.ArrowException):
            low, high = pa.scalar(statistics.min, data_type), pa.scalar(statistics.max, data_type)
    return Range(low, high, statistics.null_count if statistics.has_null_count else None, rows)
