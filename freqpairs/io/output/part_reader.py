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
# Both patterns pass over texts, which may hold anything.
_UP_TO_INFINITY = re.compile(rb'((?:[^" \t]++|%s|[ \t](?!null))*+)([ \t]null)?' % _JSON_TEXT)
_TEXT_OR_LONG_NUMBER = re.compile(_JSON_TEXT + rb"|-?\d[\d.eE+-]{18,}")
_SIGNS = {INFINITY.encode(): b"1", NEGATIVE_INFINITY.encode(): b"-1"}


def type_named(name: str) -> pa.DataType:
    """The type that prints as `name`.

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
    format: str
    schema: pa.Schema
    is_escaped: bool  # CSV with an apostrophe before what a spreadsheet would run
    checksums: dict[str, Checksum] | None  # by the part's name; releases before 0.3.0 recorded none

    def tables(self, name: str, file: IO[bytes]) -> Iterator[pa.Table]:
        """Raises a `ValueError` or a `LookupError` for a part that does not agree with the summary."""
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
            if self.checksums is not None:  # the part is sound, so other names mean that the summary is not
                self._require_names(file)
            table = self._csv(file, size) if self.format == "csv" else _json(file.read(), self.schema)
            for batch in table.to_batches(BATCH_ROWS):
                yield pa.table(list(map(_typed, batch.columns, self.schema.types)), schema=self.schema)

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

    def _csv(self, file: IO[bytes], size: int) -> pa.Table:
        import pyarrow.csv

        names = self.schema.names
        table = pyarrow.csv.read_csv(
            pa.py_buffer(file.read()),
            pyarrow.csv.ReadOptions(column_names=names, block_size=_block_bytes(size), use_threads=False),
            pyarrow.csv.ParseOptions(newlines_in_values=True),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True
            ),
        )[1:]
        if self.is_escaped:
            table = pa.table(
                [pc.replace_substring_regex(each, "^'", "", max_replacements=1) for each in table.columns], names
            )
        for place, field in enumerate(self.schema):
            if pa.types.is_list(field.type):  # whose cells are JSON
                lines = pc.binary_join_element_wise('{"cell":', flat(table.column(place)), "}\n", "")
                cells = _json("".join(lines.to_pylist()).encode(), pa.schema({"cell": field.type}))
                table = table.set_column(place, field.name, cells.column(0))
        return table


def json_types(file: IO[bytes], names: list[str]) -> dict[str, pa.DataType]:
    """The types of the first values in these columns, for a summary that does not record them."""
    found: dict[str, pa.DataType] = {}
    for row in map(json.loads, iter(file.readline, b"")):
        found = {name: pa.scalar(row[name]).type for name in names if row.get(name) is not None} | found
        if len(found) == len(names):
            break
    return found


def _json(content: bytes, schema: pa.Schema) -> pa.Table:
    import pyarrow.json

    def as_written(kind: pa.DataType) -> pa.DataType:
        return pa.string() if pa.types.is_temporal(kind) or pa.types.is_binary(kind) else kind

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
    # parsed again with signs in place of the marks, and a cell that is null only the first time is infinite.
    signs = parse(_UP_TO_INFINITY.sub(lambda match: match[1] + _SIGNS.get(match[2], b""), content))
    return pa.table(list(map(_with_infinities, map(flat, table.columns), map(flat, signs.columns))), schema=written)


def _leaf_type(kind: pa.DataType) -> pa.DataType:
    return kind.value_type if pa.types.is_list(kind) else kind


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
    """A block must hold the longest row."""
    return min(size + 1, 1 << 28)


def _typed(cells: pa.Array, kind: pa.DataType) -> pa.Array:
    if pa.types.is_list(kind):
        return with_values(cells, _typed(pc.list_flatten(cells), kind.value_type))
    if pa.types.is_binary(kind):
        return pa.array([cell and base64.b64decode(cell) for cell in cells.to_pylist()], kind)
    if pa.types.is_time(kind):  # which Arrow parses only after a date
        return pc.binary_join_element_wise("1970-01-01T", cells, "").cast(pa.timestamp("ns")).cast(kind)
    return cells.cast(kind)
