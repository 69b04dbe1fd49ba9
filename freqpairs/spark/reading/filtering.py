"""Ask Spark SQL about a condition that only it can evaluate.

Only the distinct values that the condition looks at cross the JVM, block by block. The answers come back by the driver,
a bit for each, and the input is then read again with them at hand.
"""

import itertools
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame

from freqpairs.arrays.types import plain_type
from freqpairs.backends.base import Data
from freqpairs.errors import RunError
from freqpairs.io.cleaning import Cleaning
from freqpairs.io.columns import Wanted
from freqpairs.io.row_filters import FILTERED, Where
from freqpairs.io.tables import Part, encoded, flat
from freqpairs.kernels.encoding import encode, hash_rows
from freqpairs.kernels.jit import Array
from freqpairs.spark.backend import SparkBackend
from freqpairs.spark.failures import refused_condition
from freqpairs.spark.frames import to_frame, to_tables
from freqpairs.stages.rows import Counters

# A condition means the same here as on Arrow, whatever the machine or the session.
_SETTINGS = {"spark.sql.session.timeZone": "UTC", "spark.sql.ansi.enabled": "true"}
_BLOCK, _PLACE = "freqpairs_block", "freqpairs_place"
# With one of these, two rows that are alike may get different answers.
_BY_CHANCE = re.compile(r"(?i)\b(rand\w*|uniform|uuid|shuffle|reflect|java_method|\w+_id)\s*\(")


class _Question(NamedTuple):
    """What is asked about one block."""

    block: int
    values: pa.Table
    digest: int  # by which the block is known when it is read again


def filtered(backend: SparkBackend, parts: Data[Part], where: Where, wanted: Wanted, block_bytes: int) -> Data[Part]:
    tested = {place: name for place, name in enumerate(wanted.names) if name in where.columns}
    untyped, each_row = set(where.untyped), bool(_BY_CHANCE.search(where.text))

    def asked(number: int, own: Iterable[Part]) -> Iterator[tuple[Part, Array, _Question]]:
        for index, part in enumerate(own):
            columns = [part.table.column(place) for place in tested]
            codes, values, digest = _distinct(columns, len(part.table), each_row)
            values = [
                Cleaning(True).values(each) if name in untyped else each.cast(plain_type(each.type))
                for name, each in zip(tested.values(), values, strict=True)
            ]
            places = np.arange(len(values[0]) if values else len(codes), dtype=np.int32)
            block = number << 32 | index
            table = pa.table([*values, np.full(len(places), block), places], [*tested.values(), _BLOCK, _PLACE])
            yield part, codes, _Question(block, table, digest)

    questions = parts.map_numbered(lambda number, own: (each for _, _, each in asked(number, own))).cache()
    blocks = questions.map(lambda each: (each.block, each.digest, len(each.values), each.values.schema)).collect()
    bits = {block: np.zeros(-(-size // 8), np.uint8) for block, _, size, _ in blocks}
    if schema := next((schema for _, _, size, schema in blocks if size), None):
        sent = questions.flat_map(lambda each: [each.values] if len(each.values) else [])
        with backend.required_settings(_SETTINGS) as session:
            frame = checked_where(to_frame(backend, sent, schema, session), where.filter.spark_sql, where.text)
            passed = to_tables(backend, frame.select(_BLOCK, _PLACE), block_bytes)
            for block, found in passed.map_partitions(_as_bits).collect():
                bits[block][: len(found)] |= found
    questions.uncache()
    answers = backend.share({(block, digest): bits[block] for block, digest, _, _ in blocks})

    def keep(number: int, own: Iterable[Part]) -> Iterator[Part]:
        for (table, counters), codes, question in asked(number, own):
            if (found := answers.value.get((question.block, question.digest))) is None:
                raise RunError("the input changed while it was being mined. Run again when it is complete")
            kept = wanted.for_layout(table).filter(np.unpackbits(found).view(bool)[codes])
            yield Part(kept, counters + Counters({FILTERED: len(table) - len(kept)}))

    return parts.map_numbered(keep)


def _distinct(columns: list[pa.ChunkedArray], rows: int, each_row: bool) -> tuple[Array, list[pa.Array], int]:
    """A code for each row, the values that the codes stand for, and a digest of those."""
    if each_row or not (rows and columns and all(map(_is_simple, columns))):
        codes, values = np.arange(rows), list(map(flat, columns))
    elif len(columns) == 1:
        codes, only = encoded(columns[0])
        values = [only]
    else:
        codes, firsts = encode(*(values := list(map(flat, columns))))
        values = [each.take(firsts) for each in values]
    simple = [each for each in values if _is_simple(each)]
    hashes = hash_rows(simple) if simple and rows else np.zeros(0, np.uint64)
    return codes, values, rows ^ int(np.cumsum(hashes).sum())


def _is_simple(column: pa.Array | pa.ChunkedArray) -> bool:
    kind = plain_type(column.type)
    return bool(kind == pa.string() or pa.types.is_integer(kind) or pa.types.is_date(kind))


def _as_bits(passed: Iterable[pa.Table]) -> Iterable[tuple[int, Array]]:
    """A join may have put the rows of any blocks here, in any order."""
    bits: dict[int, Array] = {}
    for table in passed:
        blocks, places = (np.asarray(column) for column in table.sort_by(_BLOCK).columns)
        for start, stop in itertools.pairwise([*np.flatnonzero(np.diff(blocks, prepend=-1)), len(blocks)]):
            block, found = int(blocks[start]), np.packbits(np.bincount(places[start:stop]) > 0)
            shorter, bits[block] = sorted((found, bits.get(block, found[:0])), key=len)
            bits[block][: len(shorter)] |= shorter
    return bits.items()


def checked_where(frame: DataFrame, sql: str, text: str) -> DataFrame:
    """`text` is the condition as the user wrote it."""
    try:
        return frame.where(sql)
    except AnalysisException as error:
        raise refused_condition(text, error) from None
