"""Learn from a columnar file's footer, before any rows are read, which columns to read and how its rows are grouped."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import pyarrow as pa

from freqpairs.arrays.types import plain_type
from freqpairs.backends.base import Backend
from freqpairs.io.columns import Wanted
from freqpairs.io.files.input_files import InputFile
from freqpairs.io.typed.formats import RowGroup
from freqpairs.io.typed.opening import open_bytes, open_reader
from freqpairs.io.typed.projection import Projection

if TYPE_CHECKING:
    from freqpairs.conditions.pruning import Range
    from freqpairs.conditions.times import Zone


class FileColumns(NamedTuple):
    """What a task needs to know of a file. It travels as the `columns` of each piece of that file."""

    projection: Projection
    footer: Any = None
    pruned_rows: int = 0  # the rows that statistics ruled out, which the file's first piece reports
    zone: "Zone | None" = None  # the zone in which the file gives its times, if that is not UTC


class FileDescription(NamedTuple):
    """A file that has rows, with its columns and its row groups."""

    file: InputFile
    columns: FileColumns
    groups: list[RowGroup]

    def statistics(self, group: RowGroup, schema: pa.Schema) -> "dict[str, Range]":
        """The group's ranges by the wanted names, for the columns that are read in the type that the file stores."""
        if not group.ranges:
            return {}
        projection = self.columns.projection
        return {
            name: group.ranges[path[0]]
            for name, path, stored_type in zip(projection.wanted.names, projection.paths, projection.types, strict=True)
            if len(path) == 1 and path[0] in group.ranges and stored_type == schema.field(name).type
        }


@dataclass(frozen=True)
class FooterReader:
    """Describes files that Arrow can open."""

    format: str
    wanted: Wanted
    has_filter: bool
    period_column: str | None  # the column of times by which a period may prune
    largest_kept_footer: int  # in bytes
    # Most files share a schema, so the columns are looked up once for each schema.
    _by_schema: dict[Any, tuple[Projection, list[pa.Field]]] = field(default_factory=dict)

    def describe(self, file: InputFile, backend: Backend | None) -> FileDescription | None:
        """Return None for a file with no rows, which may have any columns."""
        wanted = self.wanted.without(file.partitions)
        with open_reader(file, self.format, backend=backend) as reader:
            schema = reader.schema
            if reader.is_empty:
                return None
            key = wanted, schema.serialize().to_pybytes()
            if key not in self._by_schema:
                projection = Projection.of(wanted, schema, file.shown)
                self._by_schema[key] = projection, self._prunable_columns(projection)
            projection, prunable = self._by_schema[key]
            footer = reader.footer if reader.footer_bytes <= self.largest_kept_footer else None
            groups = reader.groups(projection.stored.names, prunable)
        zone = _writer_zone(self.format, projection, file, backend)
        return FileDescription(file, FileColumns(projection, footer, zone=zone), groups)

    def _prunable_columns(self, projection: Projection) -> list[pa.Field]:
        """The columns whose statistics can rule out a row group."""
        time_path = dict(zip(projection.wanted.names, projection.paths, strict=True)).get(self.period_column or "")
        prunable = []
        for column in projection.stored:
            # The statistics of pandas' periods are numbers, but their values are read as text.
            if pa.types.is_nested(column.type) or column.name in projection.periods:
                continue
            # A filter sees nanoseconds cut to microseconds, while statistics are not cut. --time-col is never cut.
            has_nanoseconds = "[ns" in str(column.type)
            if (column.name,) == time_path or (self.has_filter and not has_nanoseconds):
                prunable.append(pa.field(column.name, plain_type(column.type)))
        return prunable


def describe_by_schema(
    format: str, wanted: Wanted, schema: pa.Schema, file: InputFile, backend: Backend | None
) -> FileDescription:
    """Describe a file that Spark will read, from the `schema` that Spark inferred. The whole file is one group."""
    projection = Projection.of(wanted.without(file.partitions), schema, file.shown)
    columns = FileColumns(projection, zone=_writer_zone(format, projection, file, backend))
    whole_file = RowGroup(rows=1, values=file.size // 4, sizes=dict.fromkeys(projection.stored.names, 0))
    return FileDescription(file, columns, [whole_file])


def read_schema(format: str, file: InputFile, backend: Backend | None) -> pa.Schema:
    with open_reader(file, format, backend=backend) as reader:
        return reader.schema


def _writer_zone(format: str, projection: Projection, file: InputFile, backend: Backend | None) -> "Zone | None":
    """Only ORC stores times by the writer's clock."""
    if format != "orc" or not any("timestamp" in str(column_type) for column_type in projection.stored.types):
        return None
    from freqpairs.io.typed.orc_times import spark_writer_zone

    with open_bytes(file, format, backend) as source:
        return spark_writer_zone(source, file.shown)
