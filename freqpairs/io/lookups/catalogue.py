"""Read the catalogue of `--items`, and the ids of `--exclude-items`, which are like a catalogue of one column."""

import logging
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from freqpairs import limits
from freqpairs.arrays import distinct, python_values
from freqpairs.errors import UsageError, excerpt
from freqpairs.io import row_filters
from freqpairs.io.cleaning import Cleaning, as_mask
from freqpairs.io.columns import require_column
from freqpairs.io.lookups.ids import Ids, comparable
from freqpairs.io.lookups.lookup_table import LookupTable
from freqpairs.io.lookups.variants import SAMPLE_ROWS, plan_fill_down
from freqpairs.io.tables import encoded, flat
from freqpairs.kernels.baskets import sum_by_code
from freqpairs.kernels.encoding import encode
from freqpairs.kernels.jit import Array
from freqpairs.options import Options
from freqpairs.stages.lookalikes import at_a_glance, lookalikes

log = logging.getLogger("freqpairs")

UNKNOWN = -1


class CodedColumn(NamedTuple):
    """A column as a code for each row, and the distinct values that the codes stand for."""

    codes: Array  # An empty cell has the code UNKNOWN.
    values: pa.Array


@dataclass(frozen=True)
class Catalogue:
    """The columns that a run uses. Each array has an entry for each id, and a last one for all ids that it lacks."""

    name: str
    id_column: str
    ids: Ids
    columns: dict[str, CodedColumn]  # The keys are the names as the options spell them.
    may_be_partner: Array | None  # This is None without --partner-where.
    lookalikes: dict[str, list[str]]  # For each column of a rule on partners, pairs of its values that look alike.

    def of_categories(self, column: str) -> "Catalogue":
        """The catalogue whose ids are the values of `column`. A category may be a partner if any of its items may."""
        codes, categories = self.columns[column]
        items = np.flatnonzero(codes != UNKNOWN)
        ids, position_of_code, _ = Ids.of(categories, categories.type, fold=False)
        id_of_item = position_of_code[codes[items]]
        columns = {
            name: _by_id(self.name, name, CodedColumn(each.codes[items], each.values), ids, id_of_item)
            for name, each in self.columns.items()
        }
        may_be_partner = None
        if self.may_be_partner is not None:
            may_be_partner = sum_by_code(id_of_item, self.may_be_partner[items], len(ids) + 1) > 0
        return replace(self, ids=ids, columns=columns, may_be_partner=may_be_partner)


class _DistinctRows(NamedTuple):
    """A table's rows, in which those that are equal and lie in one block have become one."""

    ids: Ids
    id_of_row: Array
    counts: Array  # This is how many of the table's rows each stands for.
    columns: list[CodedColumn]


def read_catalogue(table: LookupTable, item_type: pa.DataType) -> Catalogue:
    options = table.run.options
    if not table.columns:
        raise UsageError(f"--items needs a row for each item, but {table.name} is empty")
    log.info("--items: the ids are in the column %s", excerpt(table.id_column))
    names = [name for name in dict.fromkeys([options.item_level, *options.different, *options.same]) if name]
    stored_names = [table.columns[require_column(name, table.columns, table.name)] for name in names]
    with table.reading():
        condition = row_filters.condition_of(Options(where=options.partner_where))
    tested = condition.columns if condition else ()
    table = replace(table, fill_down=plan_fill_down(table, [*names, *tested]))
    rows = _read(table, item_type, stored_names)
    columns = {}
    for name, column in zip(names, rows.columns, strict=True):
        cleaned = _cleaned(column, fold=options.ignore_case and name == options.item_level)
        columns[name] = _by_id(table.name, name, cleaned, rows.ids, rows.id_of_row)
    may_be_partner = None
    if options.partner_where:
        may_be_partner = _passing_ids(table.name, rows, _read(table, item_type, where=options.partner_where))
    categories = _tested_values(table, tested) | {
        name: columns[name].values for name in (*options.different, *options.same)
    }
    alike = {name: lookalikes(values) for name, values in categories.items()}
    return Catalogue(table.name, table.id_column, rows.ids, columns, may_be_partner, alike)


def _tested_values(table: LookupTable, columns: Collection[str]) -> dict[str, pa.Array]:
    """The values in the first rows of these columns that look like a text in quotes in --partner-where."""
    quoted = re.findall(r"""['"]([^'"]+)['"]""", table.run.options.partner_where or "")
    if not quoted or not columns:
        return {}
    looks = at_a_glance(pa.array(quoted))
    sample = table.first_rows(list(columns), SAMPLE_ROWS)
    values = {}
    for name in columns:
        if sample[name].type == pa.string():
            cells = Cleaning(table.is_text).values(flat(sample[name])).unique().drop_null()
            values[name] = cells.filter(pc.is_in(at_a_glance(cells), looks))
    return values


def read_excluded(table: LookupTable, item_type: pa.DataType) -> Ids | None:
    if not table.columns:
        return None
    log.info("--exclude-items: the ids are in the column that starts with %s", excerpt(table.id_column))
    return _read(table, item_type, header_is_data=table.may_lack_header).ids


def _read(
    table: LookupTable,
    item_type: pa.DataType,
    columns: Sequence[str] = (),
    *,
    where: str | None = None,
    header_is_data: bool = False,
) -> _DistinctRows:
    """Bring the ids and the `columns` to the driver, of the rows that meet the condition `where`."""
    fold = table.run.options.ignore_case
    tables, schema = table.read(table.id_column, *columns, where=where)
    compact = partial(_compacted, item_type, fold)
    # There is always a first block, so that even an empty table has arrays of the right types.
    first_block = pa.table([[table.id_column]], [table.id_column]) if header_is_data else schema.empty_table()
    with table.reading(), table.run.backend.stage("read catalogue", quiet=True):
        keys, counts, cells = zip(compact(first_block), *tables.map(compact).collect(), strict=True)
    nbytes = sum(each.nbytes for each in keys)
    if nbytes > limits.FREQUENT_TEXT_BYTES:
        raise UsageError(
            f"the ids in {table.name} are {nbytes >> 20:,} MB, and the limit is {limits.FREQUENT_TEXT_BYTES >> 20:,} "
            "MB. Give a table with one row for each item that is sold"
        )
    all_keys = pa.concat_arrays(keys)
    del keys  # They may be a gigabyte.
    id_of_row, firsts = encode(all_keys)
    ids = Ids(distinct(all_keys, firsts), schema.types[0], fold=fold)
    whole_columns = [_concatenated(blocks) for blocks in zip(*cells, strict=True)]
    return _DistinctRows(ids, id_of_row, np.concatenate(counts), whole_columns)


def _compacted(item_type: pa.DataType, fold: bool, block: pa.Table) -> tuple[pa.Array, Array, list[CodedColumn]]:
    """The distinct rows of a block that have an id: their ids, how often each row comes, and their other columns."""
    keys = comparable(flat(block.column(0)), item_type, fold=fold)
    columns = [CodedColumn(*encoded(column)) for column in block.columns[1:]]
    row_codes, firsts = encode(keys, *(pa.array(column.codes) for column in columns))
    has_id = as_mask(keys.is_valid())[firsts]
    counts = np.bincount(row_codes, minlength=len(firsts))[has_id]
    firsts = firsts[has_id]
    columns = [CodedColumn(_narrow(column.codes[firsts]), column.values) for column in columns]
    return distinct(keys, firsts), _narrow(counts), columns


def _narrow(numbers: Array) -> Array:
    return numbers.astype(np.min_scalar_type(numbers.max(initial=0)))


def _concatenated(blocks: Sequence[CodedColumn]) -> CodedColumn:
    """Join the blocks of a column. A value may then have several codes, until the column is `_cleaned`."""
    starts = np.cumsum([0, *(len(block.values) for block in blocks[:-1])], dtype=np.uint32)
    codes = [block.codes.astype(np.uint32) + start for start, block in zip(starts, blocks, strict=True)]
    return CodedColumn(np.concatenate(codes), pa.concat_arrays([block.values for block in blocks]))


def _cleaned(column: CodedColumn, *, fold: bool) -> CodedColumn:
    """Give equal values one code, and empty ones the code UNKNOWN."""
    values = Cleaning(is_text=True).values(column.values, fold=fold)
    is_known = as_mask(values.is_valid())
    values = values.drop_null()
    new_codes = np.full(len(is_known), UNKNOWN, np.int32)
    new_codes[is_known], firsts = encode(values)
    return CodedColumn(new_codes[column.codes], distinct(values, firsts))


def _by_id(source: str, name: str, by_row: CodedColumn, ids: Ids, id_of_row: Array) -> CodedColumn:
    """Turn a value for each row into one for each id. All the rows of an id must agree."""
    codes = np.full(len(ids) + 1, UNKNOWN, np.int32)
    codes[id_of_row] = by_row.codes
    disagrees = codes[id_of_row] != by_row.codes
    if disagrees.any():
        row = disagrees.argmax()
        one = _shown(by_row.values, by_row.codes[row])
        other = _shown(by_row.values, codes[id_of_row[row]])
        raise _disagreement(source, ids, id_of_row[row], f"{excerpt(name)}: {one} and {other}")
    return CodedColumn(codes, by_row.values)


def _passing_ids(source: str, rows: _DistinctRows, passing: _DistinctRows) -> Array:
    """For each id, whether its rows meet --partner-where. Either all of them must, or none."""
    size = len(rows.ids) + 1
    id_of_passing_row = rows.ids.lookup.positions([passing.ids.keys])[passing.id_of_row]
    passed = sum_by_code(id_of_passing_row, passing.counts, size)
    passed_in_part = (passed > 0) & (passed < sum_by_code(rows.id_of_row, rows.counts, size))
    if passed_in_part.any():
        raise _disagreement(source, rows.ids, int(passed_in_part.argmax()), "whether they meet --partner-where")
    return passed > 0


def _disagreement(source: str, ids: Ids, position: int, subject: str) -> UsageError:
    return UsageError(
        f"in {source}, two rows for {_shown(ids.keys, position)} disagree on {subject}. Correct one of them"
    )


def _shown(values: pa.Array, code: int) -> str:
    return "nothing" if code == UNKNOWN else excerpt(python_values(values[code : code + 1])[0])
