"""Parquet, ORC and Feather, each as a schema and groups of rows that can be read apart."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from freqpairs.arrays.types import with_leaves
from freqpairs.io.tables import decoded_bytes
from freqpairs.stages.tuning import Tuning

if TYPE_CHECKING:
    from freqpairs.conditions.pruning import Range

# So many values tell how long a column's texts are, which a dictionary hides from Parquet's own figures.
PROBE_VALUES = 1 << 10


class Group(NamedTuple):
    rows: int
    values: int  # more than the rows, with a column of lists
    sizes: Mapping[str, int]  # by column, in bytes before compression
    ranges: "Mapping[str, Range] | None" = None


class Parquet:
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
        def own(field: pa.Field) -> pa.Field:
            # Spark and Hive write instants as INT96, which has no mark for that.
            if "timestamp" in str(field.type) and any(
                self.footer.schema.column(leaf).physical_type == "INT96" for leaf in self._leaves[field.name]
            ):
                return field.with_type(with_leaves(field.type, _in_utc))
            return field

        return pa.schema(map(own, self._file.schema_arrow))

    def groups(self, names: Sequence[str], ranged: Sequence[pa.Field] = ()) -> list[Group]:
        return [self._group(number, names, ranged) for number in range(self.footer.num_row_groups)]

    def read(self, start: int, stop: int, stored: pa.Schema, tuning: Tuning) -> Iterator[pa.Table]:
        names, numbers = stored.names, list(range(start, min(stop, self.footer.num_row_groups)))
        groups = [self._group(number, names) for number in numbers]
        rows = max(1, sum(group.rows for group in groups))
        row_bytes = {name: sum(group.sizes[name] for group in groups) / rows for name in names}
        values, repetitive = max(1, sum(group.values for group in groups) / rows), []
        texts = [field.name for field in stored if "string" in str(field.type) or "binary" in str(field.type)]
        if texts and rows * values > 4 * PROBE_VALUES:
            flat = [name for name in texts if not pa.types.is_nested(stored.field(name).type)]
            coded = [name for name in flat if self._has_dictionary(start, name)]
            file, probed = self._open(self.footer, self._leaves_of(coded)), int(PROBE_VALUES / values) or 1
            probe = pa.table(next(file.iter_batches(probed, numbers, self._leaves_of(texts), use_threads=False)))
            decoded = {name: decoded_bytes(probe.select([name])) / len(probe) for name in texts}
            # A dictionary's longest text may come in no row of the probe, and yet in most of the others.
            repetitive = [name for name in coded if max(decoded[name], _longest(probe[name]) / 8) > 2 * row_bytes[name]]
            row_bytes |= {name: max(decoded[name], row_bytes[name]) for name in texts if name not in repetitive}
        file = self._open(self.footer, self._leaves_of(repetitive)) if repetitive else self._file
        # A number takes eight bytes in memory, however well the file packs it.
        size = sum(max(8, each) for each in row_bytes.values()) + 8 * (values - 1)
        batch_rows = int(tuning.table_bytes / max(1, size)) or 1
        for batch in file.iter_batches(batch_rows, numbers, self._leaves_of(names), use_threads=False):
            yield pa.Table.from_batches([batch])

    def chunks(self, start: int, stop: int, names: Sequence[str]) -> list[tuple[int, int]]:
        """Where in the file each of these columns starts and stops, in each of these groups."""
        groups = map(self.footer.row_group, range(start, stop))
        found = []
        for chunk in (group.column(leaf) for group in groups for leaf in self._leaves_of(names)):
            first = min(filter(None, (chunk.dictionary_page_offset, chunk.data_page_offset)), default=0)
            found += [(first, first + chunk.total_compressed_size)] if chunk.num_values else []
        return found

    def _open(self, footer: Any, dictionaries: Sequence[int] = ()) -> pq.ParquetReader:
        """`ParquetFile` around it would double the cost of a small file."""
        reader = pq.ParquetReader()
        reader.open(
            self._source,
            metadata=footer,
            read_dictionary=dictionaries,
            # Or else whole columns are read at once, and by another thread.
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

    def _group(self, number: int, names: Sequence[str], ranged: Sequence[pa.Field] = ()) -> Group:
        group = self.footer.row_group(number)
        chunks = {name: [group.column(leaf) for leaf in self._leaves[name]] for name in names}
        sizes = {name: sum(chunk.total_uncompressed_size for chunk in own) for name, own in chunks.items()}
        values = max((chunk.num_values for own in chunks.values() for chunk in own), default=0)
        ranges = {field.name: _range(chunks[field.name][0].statistics, field.type, group.num_rows) for field in ranged}
        return Group(group.num_rows, values, sizes, ranges)


class Orc:
    footer, footer_bytes = None, 0

    def __init__(self, source: pa.NativeFile, footer: Any = None) -> None:
        from pyarrow import orc

        self._file = orc.ORCFile(source)
        self.schema, self.is_empty = self._file.schema, not self._file.nrows

    def groups(self, names: Sequence[str], ranged: Sequence[pa.Field] = ()) -> list[Group]:
        return _even_groups(self._file.nstripes, self._file.nrows, 4 * self._file.file_length, names, self.schema)

    def read(self, start: int, stop: int, stored: pa.Schema, tuning: Tuning) -> Iterator[pa.Table]:
        # By number, as a name with a dot would be taken for a path.
        places = [self.schema.get_field_index(name) for name in stored.names] or [0]
        for number in range(start, min(stop, self._file.nstripes)):
            yield pa.Table.from_batches([self._file.read_stripe(number, places)])


class Feather:
    footer, footer_bytes = None, 0

    def __init__(self, source: pa.NativeFile, footer: Any = None) -> None:
        self._source, self._file = source, pa.ipc.open_file(source)
        self.schema, self.is_empty = self._file.schema, not self._file.num_record_batches

    def groups(self, names: Sequence[str], ranged: Sequence[pa.Field] = ()) -> list[Group]:
        count = self._file.num_record_batches
        rows = count and count * len(next(self._batches(0, 1, [0])))
        return _even_groups(count, max(count, rows), 2 * self._source.size(), names, self.schema)

    def read(self, start: int, stop: int, stored: pa.Schema, tuning: Tuning) -> Iterator[pa.Table]:
        return self._batches(
            start, stop, [place for place, name in enumerate(self.schema.names) if name in stored.names]
        )

    def _batches(self, start: int, stop: int, places: list[int]) -> Iterator[pa.Table]:
        options = pa.ipc.IpcReadOptions(included_fields=places or [0], use_threads=False)
        file = pa.ipc.open_file(self._source, options=options)
        numbers = range(start, min(stop, file.num_record_batches))
        return (pa.Table.from_batches([file.get_batch(number)]) for number in numbers)


FORMATS: dict[str, type[Parquet | Orc | Feather]] = {"parquet": Parquet, "orc": Orc, "feather": Feather}


def _even_groups(count: int, rows: int, nbytes: int, names: Sequence[str], schema: pa.Schema) -> list[Group]:
    """For formats that do not say how large each group is."""
    if not rows:
        return []
    return [Group(-(-rows // count), -(-rows // count), dict.fromkeys(names, nbytes // count // len(schema)))] * count


def _longest(column: pa.ChunkedArray) -> int:
    coded = [chunk.dictionary for chunk in column.chunks if pa.types.is_dictionary(chunk.type)]
    return max((pc.max(pc.binary_length(values)).as_py() or 0 for values in coded), default=0)


def _in_utc(kind: pa.DataType) -> pa.DataType:
    return pa.timestamp("us", "UTC") if pa.types.is_timestamp(kind) else kind


def _range(statistics: Any, kind: pa.DataType, rows: int) -> "Range":
    from freqpairs.conditions.pruning import Range

    if statistics is None:
        return Range(None, None, None, rows)
    try:
        ends = [pa.scalar(end, kind) for end in (statistics.min, statistics.max)] if statistics.has_min_max else None
    except (ValueError, OverflowError, TypeError, pa.ArrowException):  # such as a date beyond Python's range
        ends = None
    low, high = ends or (None, None)
    return Range(low, high, statistics.null_count if statistics.has_null_count else None, rows)
