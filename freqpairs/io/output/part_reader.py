"""Read a part of a stored result back into the table that was written, whichever release wrote it."""

import base64
import io
import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc

from freqpairs.arrays.types import with_leaves, with_values
from freqpairs.io.output.checksums import Checksum, require_checksum
from freqpairs.io.output.encoding import INFINITY, NEGATIVE_INFINITY, Encoder
from freqpairs.io.tables import flat

BATCH_ROWS = 1 << 16
_LONGEST_HEADER = 1 << 20
_JSON_TEXT = rb'"(?:[^"\\]++|\\.)*+"'
# Both patterns skip JSON strings whole, as those may hold anything.
_UP_TO_INFINITY = re.compile(rb'((?:[^" \t]++|%s|[ \t](?!null))*+)([ \t]null)?' % _JSON_TEXT)
_TEXT_OR_LONG_NUMBER = re.compile(_JSON_TEXT + rb"|-?\d[\d.eE+-]{18,}")
_SIGNS = {INFINITY.encode(): b"1", NEGATIVE_INFINITY.encode(): b"-1"}


def type_named(name: str) -> pa.DataType:
    """Return the Arrow type that prints as `name`, which is how a summary records it.

    >>> str(type_named("list<item: decimal128(5, 2)>"))
    'list<item: decimal128(5, 2)>'
    """
    if match := re.fullmatch(r"list<\w+: (.*)>", name):
        return pa.list_(type_named(match[1]))
    if match := re.fullmatch(r"(decimal\d+)\((\d+), (-?\d+)\)", name):
        return getattr(pa, match[1])(int(match[2]), int(match[3]))
    if match := re.fullmatch(r"timestamp\[(\w+), tz=(.*)\]", name):
        return pa.timestamp(*match.groups())
    return pa.type_for_alias(name)


@dataclass(frozen=True)
class PartReader:
    """What a summary says about its parts, which is all that it takes to read them."""

    format: str
    schema: pa.Schema
    is_escaped: bool  # Whether CSV has an apostrophe before what a spreadsheet would run.
    checksums: dict[str, Checksum] | None  # The keys are the parts' names. Releases before 0.3.0 recorded none.

    def tables(self, name: str, file: IO[bytes]) -> Iterator[pa.Table]:
        """Yield a part's rows. Raise a `ValueError` or a `LookupError` if it does not agree with the summary."""
        if self.format not in ("parquet", "csv", "json"):
            raise ValueError(f"the summary gives its format as {self.format}")
        if self.checksums is not None:
            require_checksum(file, self.checksums[name])
        size = file.seek(0, io.SEEK_END)
        file.seek(0)
        if self.format == "parquet":
            import pyarrow.parquet as pq

            batches = pq.ParquetFile(file).iter_batches(BATCH_ROWS)
            yield from (pa.table(batch).select(self.schema.names).cast(self.schema) for batch in batches)
        elif size:
            if self.checksums is not None:  # The part is sound, so if the names differ, the summary is damaged.
                self._require_names(file)
            table = self._read_csv(file, size) if self.format == "csv" else _read_json(file.read(), self.schema)
            for batch in table.to_batches(BATCH_ROWS):
                yield pa.table(list(map(_restore_type, batch.columns, self.schema.types)), schema=self.schema)

    def _require_names(self, file: IO[bytes]) -> None:
        if self.format == "csv":
            # Whether the header got apostrophes is not recorded.
            headers = (Encoder("csv", verbatim).header(self.schema)[0].encode() + b"\n" for verbatim in (False, True))
            agrees = file.read(_LONGEST_HEADER).startswith(tuple(headers))
        else:
            agrees = list(json.loads(file.readline())) == self.schema.names
        if not agrees:
            raise ValueError("its columns are not those in the summary")
        file.seek(0)

    def _read_csv(self, file: IO[bytes], size: int) -> pa.Table:
        import pyarrow.csv

        names = self.schema.names
        table = pyarrow.csv.read_csv(
            pa.py_buffer(file.read()),
            pyarrow.csv.ReadOptions(column_names=names, block_size=_block_bytes(size), use_threads=False),
            pyarrow.csv.ParseOptions(newlines_in_values=True),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True
            ),
        )
        table = table.slice(1)  # The first row is the header.
        if self.is_escaped:
            table = pa.table(
                [pc.replace_substring_regex(each, "^'", "", max_replacements=1) for each in table.columns], names
            )
        for index, field in enumerate(self.schema):
            if pa.types.is_list(field.type):  # A list is written as JSON in its cell.
                lines = pc.binary_join_element_wise('{"cell":', flat(table.column(index)), "}\n", "")
                cells = _read_json("".join(lines.to_pylist()).encode(), pa.schema({"cell": field.type}))
                table = table.set_column(index, field.name, cells.column(0))
        return table


def json_types(file: IO[bytes], names: list[str]) -> dict[str, pa.DataType]:
    """Find the types of the first values in these columns, for a summary that does not record them."""
    types: dict[str, pa.DataType] = {}
    for row in map(json.loads, iter(file.readline, b"")):
        for name in names:
            if name not in types and row.get(name) is not None:
                types[name] = pa.scalar(row[name]).type
        if len(types) == len(names):
            break
    return types


def _read_json(content: bytes, schema: pa.Schema) -> pa.Table:
    """Parse JSON Lines. Times and bytes stay text, for `_restore_type`."""
    import pyarrow.json

    def as_written(cell_type: pa.DataType) -> pa.DataType:
        return pa.string() if pa.types.is_temporal(cell_type) or pa.types.is_binary(cell_type) else cell_type

    written = pa.schema((field.name, with_leaves(field.type, as_written)) for field in schema)
    if not content:
        return written.empty_table()
    if any(pa.types.is_decimal(_leaf_type(field.type)) for field in schema):
        content = _TEXT_OR_LONG_NUMBER.sub(_quoted_if_too_large, content)

    def parse(lines: bytes) -> pa.Table:
        return pyarrow.json.read_json(
            pa.BufferReader(lines),
            pyarrow.json.ReadOptions(block_size=_block_bytes(len(lines)), use_threads=False),
            pyarrow.json.ParseOptions(explicit_schema=written, unexpected_field_behavior="ignore"),
        )

    table = parse(content)
    if not any(mark in content for mark in _SIGNS):
        return table
    # Arrow's parser takes no infinity, and any number that stood in for it could be an item too. So the lines are
    # parsed again with signs in index of the marks, and a cell that is null only the first time is infinite.
    signs = parse(_UP_TO_INFINITY.sub(lambda match: match[1] + _SIGNS.get(match[2], b""), content))
    columns = [_with_infinities(flat(table[index]), flat(signs[index])) for index in range(table.num_columns)]
    return pa.table(columns, schema=written)


def _leaf_type(cell_type: pa.DataType) -> pa.DataType:
    return cell_type.value_type if pa.types.is_list(cell_type) else cell_type


def _quoted_if_too_large(match: re.Match[bytes]) -> bytes:
    """Arrow's parser refuses an integer of over 64 bits, but takes a decimal as text."""
    token = match[0]
    if token.removeprefix(b"-").isdigit() and not -(2**63) <= int(token) < 2**64:
        return b'"' + token + b'"'
    return token


def _with_infinities(cells: pa.Array, signs: pa.Array) -> pa.Array:
    if pa.types.is_list(cells.type):
        return with_values(cells, _with_infinities(pc.list_flatten(cells), pc.list_flatten(signs)))
    if pa.types.is_floating(cells.type):
        return pc.coalesce(cells, pc.multiply(signs, pa.scalar(math.inf, cells.type)))
    return cells


def _block_bytes(size: int) -> int:
    """Choose a block that holds the whole file if it can, as Arrow needs the longest row to fit in one."""
    return min(size + 1, 1 << 28)


def _restore_type(cells: pa.Array, cell_type: pa.DataType) -> pa.Array:
    """Turn parsed cells back into the type that they had before they were written."""
    if pa.types.is_list(cell_type):
        return with_values(cells, _restore_type(pc.list_flatten(cells), cell_type.value_type))
    if pa.types.is_binary(cell_type):
        return pa.array([None if cell is None else base64.b64decode(cell) for cell in cells.to_pylist()], cell_type)
    if pa.types.is_time(cell_type):  # Arrow parses a time of day only after a date.
        return pc.binary_join_element_wise("1970-01-01T", cells, "").cast(pa.timestamp("ns")).cast(cell_type)
    return cells.cast(cell_type)
