"""Parquet on a mounted disk, read by the workers themselves. That spares turning columns into Spark's rows and back."""

import contextlib
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from urllib.parse import unquote, urlparse

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession

from freqpairs.errors import UsageError, printable
from freqpairs.io.columns import Tables, Wanted, find_column, no_column
from freqpairs.io.files import InputFile, share_out
from freqpairs.io.trees import elements, kind
from freqpairs.stages.runtime import prepare_worker, task_slots, whole_waves
from freqpairs.stages.tuning import Tuning

# Bytes of a packed row, to size the shuffle: rows with a number for a key are mostly in order, and pack well.
_ROW_BYTES = {False: 4, True: 24}


class _RowGroup(NamedTuple):
    file: InputFile
    number: int
    columns: list[str]


def scanned_files(frame: DataFrame) -> list[InputFile]:
    """The files of a DataFrame that is no more than some columns of Parquet on a mounted disk, or else none."""
    plan = frame._jdf.queryExecution().optimizedPlan()
    if kind(plan) == "Project" and all(kind(each) == "AttributeReference" for each in elements(plan.projectList())):
        plan = plan.child()
    if kind(plan) != "LogicalRelation" or kind(plan.relation()) != "HadoopFsRelation":
        return []
    # Exactly this format: those of Delta and the like extend it, and hide some of a file's rows.
    if kind(plan.relation().fileFormat()) != "ParquetFileFormat" or not plan.relation().partitionSchema().isEmpty():
        return []
    files = []
    for uri in frame.inputFiles():
        path = unquote(urlparse(uri).path)
        if not uri.startswith("file:") or not os.path.isfile(path):
            return []
        status = os.stat(path)
        files.append(InputFile(uri, printable(path), path, status.st_size, int(status.st_mtime * 1000), "", {}))
    # A path that was given twice is read twice by Spark, but listed once.
    return files if sum(file.size for file in files) == plan.relation().location().sizeInBytes() else []


def read_directly(spark: SparkSession, files: Sequence[InputFile], wanted: Wanted, tuning: Tuning) -> Tables | None:
    """None unless every file has the columns, in plain types that differ at most in width."""
    if wanted.others or not all(file.local for file in files):
        return None
    groups: list[tuple[_RowGroup, int]] = []
    schemas, values = set(), 0
    for file in files:
        with _open(file) as parquet:
            own = parquet.schema_arrow
            places = [find_column(name, own.names, file.shown) for name in wanted.names]
            kinds = [None if place is None else _plain_type(own.types[place]) for place in places]
            for name, place in zip(wanted.names, places, strict=True):
                if place is None and groups:  # earlier files have it, and Spark would fill it with nulls
                    raise no_column(name, own.names, file.shown)
            if None in kinds:
                return None
            schemas.add(pa.schema(zip(wanted.names, kinds, strict=True)))
            columns = [own.names[place or 0] for place in places]
            for number in range(parquet.num_row_groups):
                rows = parquet.metadata.row_group(number).num_rows
                groups.append((_RowGroup(file, number, columns), rows))
                values += _value_count(parquet.metadata.row_group(number), columns[0])
    if not groups or len({tuple(map(_widened, schema.types)) for schema in schemas}) > 1:
        return None
    schema = pa.unify_schemas(list(schemas), promote_options="permissive")
    nbytes = values * _ROW_BYTES[not {pa.string(), pa.binary()}.isdisjoint(schema.types[1:])]
    shares = share_out(
        groups, tuning.partitions or whole_waves(nbytes / tuning.task_bytes / 2, task_slots(spark.sparkContext))
    )

    def read(share: list[_RowGroup]) -> Iterator[tuple[pa.Table, Counter[str]]]:
        prepare_worker()
        for file, number, columns in share:
            file.require_unchanged()
            with _open(file, dictionaries=columns[:1] if schema.types[0] == pa.string() else ()) as parquet:
                group = parquet.metadata.row_group(number)
                rows = max(1, tuning.block_items * group.num_rows // max(1, _value_count(group, columns[0])))
                for batch in parquet.iter_batches(rows, [number], columns, use_threads=False):
                    arrays = [_as(batch[name], own_type) for name, own_type in zip(columns, schema.types, strict=True)]
                    yield pa.table(arrays, schema.names), Counter()

    return Tables(spark.sparkContext.parallelize(shares, len(shares)).flatMap(read), schema, False, nbytes, {})


@contextlib.contextmanager
def _open(file: InputFile, dictionaries: Sequence[str] = ()) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(
            pa.OSFile(file.local), read_dictionary=dictionaries, page_checksum_verification=True
        ) as parquet:
            yield parquet
    except (OSError, pa.ArrowInvalid) as error:
        raise UsageError(
            f"cannot read {file.shown} as Parquet: {printable(str(error))}. Copy or write it again"
        ) from None


def _plain_type(own_type: pa.DataType, *, nested: bool = False) -> pa.DataType | None:
    if pa.types.is_dictionary(own_type):
        return _plain_type(own_type.value_type, nested=True)
    if (pa.types.is_list(own_type) or pa.types.is_large_list(own_type)) and not nested:
        element = _plain_type(own_type.value_type, nested=True)
        return element and pa.list_(element)
    if pa.types.is_string(own_type) or pa.types.is_large_string(own_type):
        return pa.string()
    if own_type in (pa.uuid(), pa.binary(16)):  # Spark cannot read UUIDs
        return pa.binary()
    return own_type if pa.types.is_signed_integer(own_type) or pa.types.is_date32(own_type) else None


def _widened(own_type: pa.DataType) -> pa.DataType:
    return pa.int64() if pa.types.is_integer(own_type) else own_type


def _as(array: pa.Array, own_type: pa.DataType) -> pa.Array:
    """Text that was stored as a dictionary stays one."""
    if pa.types.is_dictionary(array.type) and own_type == pa.string():
        return array.cast(pa.dictionary(pa.int32(), own_type))
    return array.cast(own_type)


def _value_count(group: pq.RowGroupMetaData, name: str) -> int:
    """More than the rows, in a column of lists."""
    chunks = map(group.column, range(group.num_columns))
    return int(
        max((chunk.num_values for chunk in chunks if f"{chunk.path_in_schema}.".startswith(f"{name}.")), default=0)
    )
