"""Ask Spark SQL about a condition that only it can evaluate.

Only the distinct values that the condition looks at cross the JVM, block by block. The answers come back through the
driver, as a bit for each value, and the input is then read again with them at hand.
"""

import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame

from freqpairs.arrays.types import plain_type
from freqpairs.backends.base import Data
from freqpairs.conditions.filter import is_deterministic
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

# With these settings a condition means the same here as on Arrow, whatever the machine or the session.
_SETTINGS = {"spark.sql.session.timeZone": "UTC", "spark.sql.ansi.enabled": "true"}
# These two columns tell which block a row of values is from, and its position among that block's distinct values.
_BLOCK, _POSITION = "freqpairs_block", "freqpairs_position"


class _Question(NamedTuple):
    """What Spark is asked about one block."""

    block: int
    values: pa.Table
    digest: int  # It shows whether the block is still the same when it is read again.


def filtered(backend: SparkBackend, parts: Data[Part], where: Where, wanted: Wanted, block_bytes: int) -> Data[Part]:
    """The rows that meet the condition."""
    tested_columns = {name: index for index, name in enumerate(wanted.names) if name in where.columns}
    untyped = set(where.untyped)
    asks_every_row = not is_deterministic(where.text)  # Two rows that are alike may then get different answers.

    def with_questions(partition: int, blocks: Iterable[Part]) -> Iterator[tuple[Part, Array, _Question]]:
        """Yields each block, the position of each of its rows among its distinct values, and its question."""
        for index, part in enumerate(blocks):
            columns = [part.table.column(column) for column in tested_columns.values()]
            codes, distinct, digest = _distinct(columns, len(part.table), asks_every_row)
            typed = {
                name: Cleaning(True).values(values) if name in untyped else values.cast(plain_type(values.type))
                for name, values in zip(tested_columns, distinct, strict=True)
            }
            count = len(distinct[0]) if distinct else len(codes)
            block = partition << 32 | index
            table = pa.table({**typed, _BLOCK: np.full(count, block), _POSITION: np.arange(count, dtype=np.int32)})
            yield part, codes, _Question(block, table, digest)

    def questions_of(partition: int, blocks: Iterable[Part]) -> Iterator[_Question]:
        return (question for _, _, question in with_questions(partition, blocks))

    answers = backend.share(_answers(backend, parts.map_numbered(questions_of), where, block_bytes))

    def keep_rows(partition: int, blocks: Iterable[Part]) -> Iterator[Part]:
        for (table, counters), codes, question in with_questions(partition, blocks):
            bits = answers.value.get((question.block, question.digest))
            if bits is None:
                raise RunError("the input changed while it was being mined. Run again when it is complete")
            kept = wanted.for_layout(table).filter(np.unpackbits(bits).view(bool)[codes])
            yield Part(kept, counters + Counters({FILTERED: len(table) - len(kept)}))

    return parts.map_numbered(keep_rows)


def _answers(
    backend: SparkBackend, questions: Data[_Question], where: Where, block_bytes: int
) -> dict[tuple[int, int], Array]:
    """For each block and its digest, a bit for each of its values that is set if the value meets the condition."""
    questions = questions.cache()
    blocks = questions.map(lambda each: (each.block, each.digest, len(each.values), each.values.schema)).collect()
    bits = {block: np.zeros((size + 7) // 8, np.uint8) for block, _, size, _ in blocks}
    schemas = [schema for _, _, size, schema in blocks if size]
    if schemas:
        tables = questions.flat_map(lambda question: [question.values] if len(question.values) else [])
        with backend.required_settings(_SETTINGS) as session:
            frame = checked_where(to_frame(backend, tables, schemas[0], session), where.filter.spark_sql, where.text)
            passed = to_tables(backend, frame.select(_BLOCK, _POSITION), block_bytes)
            for block, passed_bits in passed.map_partitions(_as_bits).collect():
                bits[block][: len(passed_bits)] |= passed_bits
    questions.uncache()
    return {(block, digest): bits[block] for block, digest, _, _ in blocks}


def _distinct(columns: list[pa.ChunkedArray], rows: int, every_row: bool) -> tuple[Array, list[pa.Array], int]:
    """A code for each row, the values that the codes stand for, and a digest of those."""
    if every_row or rows == 0 or not columns or not all(map(_is_hashable, columns)):
        codes = np.arange(rows)
        values = [flat(column) for column in columns]
    elif len(columns) == 1:
        codes, distinct = encoded(columns[0])
        values = [distinct]
    else:
        arrays = [flat(column) for column in columns]
        codes, first_rows = encode(*arrays)
        values = [array.take(first_rows) for array in arrays]
    hashable = [array for array in values if _is_hashable(array)]
    hashes = hash_rows(hashable) if hashable and rows else np.zeros(0, np.uint64)
    # Summing the running totals makes the digest depend on the order of the values.
    return codes, values, rows ^ int(np.cumsum(hashes).sum())


def _is_hashable(column: pa.Array | pa.ChunkedArray) -> bool:
    value_type = plain_type(column.type)
    return bool(value_type == pa.string() or pa.types.is_integer(value_type) or pa.types.is_date(value_type))


def _as_bits(passed: Iterable[pa.Table]) -> Iterable[tuple[int, Array]]:
    """Pack the positions that passed into bits, by block. A join may have put rows of any blocks here, in any order."""
    bits: dict[int, Array] = {}
    for table in passed:
        blocks, positions = (np.asarray(column) for column in table.sort_by(_BLOCK).columns)
        starts = np.flatnonzero(np.diff(blocks, prepend=-1))
        for start, stop in itertools.pairwise([*starts, len(blocks)]):
            block = int(blocks[start])
            new_bits = np.packbits(np.bincount(positions[start:stop]) > 0)
            if block in bits:
                shorter, new_bits = sorted((new_bits, bits[block]), key=len)
                new_bits[: len(shorter)] |= shorter
            bits[block] = new_bits
    return bits.items()


def checked_where(frame: DataFrame, sql: str, text: str) -> DataFrame:
    """Filter by `sql`. If Spark refuses it, the error quotes `text`, which is the condition as the user wrote it."""
    try:
        return frame.where(sql)
    except AnalysisException as error:
        raise refused_condition(text, error) from None
