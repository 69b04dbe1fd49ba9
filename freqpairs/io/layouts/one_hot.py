"""Read a table with a column for each item, and with flags, quantities or the item's name in its cells.

Ids and totals are numbers too, and must not become items. Signs of them add up in the counters of the blocks, and are
judged once for all rows.
"""

import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from freqpairs.arrays.number_text import ONLY_A_NUMBER
from freqpairs.errors import UsageError, excerpt
from freqpairs.io.cleaning import Cleaning, as_mask, clean_text
from freqpairs.io.columns import require_simple
from freqpairs.io.tables import encoded
from freqpairs.kernels.baskets import sort_by_group
from freqpairs.kernels.encoding import encode
from freqpairs.kernels.jit import Array, offsets_of
from freqpairs.stages.rows import Counters, Rows

MISSING = frozenset({"", "NA", "N/A", "#N/A", "NaN", "nan", "NULL", "null", "None", "\\N"})
PRESENT = frozenset({"true", "t", "yes", "y", "x", "wahr", "vrai", "verdadero"})
ABSENT = frozenset({"0", "false", "f", "no", "n", "falsch", "faux", "falso", "?", "-", *map(str.lower, MISSING)})
_TOTAL = r"(?i)^((grand|row|column|sub)[ _]?)?(totals?|sum|summe|gesamt(ergebnis)?|total général|total general)$"
_ID = re.compile(r"(?i:t?id|.*[ _.-]id)|.*[a-z]I[dD]")
# This is what pandas, R and Spark call a column of row numbers.
_INDEX_COLUMN = re.compile(r"|Unnamed: \d+|__index_level_\d+__|_c0")
_REMEDY = "Name a column of ids with --basket-col, and leave out any other with --exclude-item"
# A column that is in every row is believed to be an item only while its mean is below this.
LARGE_QUANTITY = 10


class _ItemColumn(NamedTuple):
    """The rows that hold one column's item, and how many of it."""

    rows: Array
    quantities: Array | None  # None for a column of booleans


def one_hot_rows(table: pa.Table, keys: Sequence[pa.Array], cleaning: Cleaning, source: str) -> Rows:
    """Return a row of items for each of the table's.

    Memory grows with the cells that are present, and not with the table's width.
    """
    names = table.column_names
    items = cleaning.values(pa.array(names, pa.string()), fold=cleaning.ignore_case)
    excluded = as_mask(pc.is_in(items, cleaning.named(cleaning.excluded, pa.string())))
    columns = dict(_read_columns(table, excluded, source))
    counted = [(names[index], column) for index, column in columns.items() if not excluded[index]]
    counters = _signs_of_ids_and_totals(counted, len(table), keys, source)
    # The cells come column by column, and are sorted into rows.
    row_of_cell = np.concatenate([np.zeros(0, np.uint32), *(column.rows for column in columns.values())])
    order, offsets = sort_by_group(row_of_cell, len(table))
    item_of_column, firsts = encode(items)
    item_of_cell = np.repeat(item_of_column[list(columns)], [len(column.rows) for column in columns.values()])
    return Rows(offsets.astype(np.int32), item_of_cell[order], items.take(firsts), counters=counters)


def _read_columns(table: pa.Table, excluded: Array, source: str) -> Iterator[tuple[int, _ItemColumn]]:
    """Yield each column that stands for an item, with its number."""
    texts = {}
    for index, (name, cells) in enumerate(zip(table.column_names, table.columns, strict=True)):
        is_excluded_and_nested = excluded[index] and cells.type.num_fields
        if _INDEX_COLUMN.fullmatch(name.strip()) or pa.types.is_null(cells.type) or is_excluded_and_nested:
            continue
        if pa.types.is_boolean(cells.type):
            yield index, _ItemColumn(np.asarray(pc.indices_nonzero(cells)).astype(np.uint32), None)
        elif pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
            numbers = np.asarray(cells)
            rows = np.flatnonzero(numbers > 0)
            yield index, _ItemColumn(rows.astype(np.uint32), numbers[rows])
        else:
            require_simple(name, cells.type)
            codes, values = encoded(cells)
            texts[index] = codes, values.cast(pa.string())
    if texts:
        yield from _read_text_columns(texts, table.column_names, excluded, source)


def _read_text_columns(
    texts: Mapping[int, tuple[Array, pa.Array]], names: Sequence[str], excluded: Array, source: str
) -> Iterator[tuple[int, _ItemColumn]]:
    """`texts` has the codes and the distinct cells of each column, by its number."""
    # The distinct cells of all columns are understood in one go, as each call to Arrow costs some time.
    values = pa.concat_arrays([values for _, values in texts.values()])
    bounds = offsets_of(np.array([len(values) for _, values in texts.values()]))
    words = clean_text(values, fold=True).fill_null("")
    column_names = clean_text(pa.array(names, pa.string()), fold=True).take(np.repeat(list(texts), np.diff(bounds)))
    is_name = as_mask(pc.equal(words, column_names))
    is_blank = as_mask(pc.equal(words, ""))
    all_quantities = _quantities(words)
    all_quantities[is_name & np.isnan(all_quantities)] = 1
    for (index, (codes, _)), start, stop in zip(texts.items(), bounds, bounds[1:], strict=False):
        quantities = all_quantities[start:stop]
        # The item's name may be a word for absence, such as "f" or "no". Beside blanks, it marks presence.
        if not quantities.any() and is_blank[start:stop].any():
            quantities = is_name[start:stop].astype(float)
        if not excluded[index] and np.isnan(quantities).any():
            odd = values[start + np.isnan(quantities).argmax()]
            raise UsageError(
                f"in {source}, the column {excerpt(names[index])} holds {excerpt(odd)}, but --one-hot needs a "
                f"quantity, true or false, or the column's name. {_REMEDY}"
            )
        rows = np.flatnonzero((quantities > 0).take(codes))
        yield index, _ItemColumn(rows.astype(np.uint32), quantities[codes[rows]])


def _quantities(words: pa.Array) -> Array:
    """The quantity that each word stands for, or NaN if it is neither a number nor a flag."""
    with_points = pc.replace_substring(words, ",", ".")
    numbers = pc.if_else(pc.match_substring_regex(with_points, ONLY_A_NUMBER), with_points, "nan")
    result = np.array(numbers.cast(pa.float64()))
    result[as_mask(pc.is_in(words, pa.array(PRESENT, pa.string())))] = 1
    result[as_mask(pc.is_in(words, pa.array(ABSENT, pa.string())))] = 0
    return result


def _signs_of_ids_and_totals(
    columns: Sequence[tuple[str, _ItemColumn]], row_count: int, keys: Sequence[pa.Array], source: str
) -> Counters:
    """Count what one block shows. A column or row whose name gives it away is refused at once."""
    counters = Counters({("one-hot", "rows"): row_count, ("one-hot", "steps"): max(0, row_count - 1)})
    numeric = [(name, rows, values) for name, (rows, values) in columns if values is not None and len(rows)]
    if not numeric:
        return counters
    sums = np.zeros(row_count)
    largest = np.zeros(row_count)
    # A checksum weighs each column differently. That of a row of totals equals those of all the other rows together.
    checksums = np.zeros(row_count)
    for name, rows, values in numeric:
        sums[rows] += values
        checksums[rows] += values * float(zlib.crc32(name.encode()) % 997 + 1)
        if values.max() > 1:
            largest[rows] = np.maximum(largest[rows], values)
            _refuse_by_column_name(name, values.max(), source)
    if not np.isfinite(checksums).all():
        return counters
    counters["one-hot", "filled"] = int(np.count_nonzero(sums))
    counters["one-hot", "checksum"] = round(1000 * checksums.sum())
    counters.update(_column_signs(numeric, sums))
    heaviest = int(checksums.argmax())
    if largest[heaviest] > 1:
        label = ", ".join(str(key[heaviest]) for key in keys)
        counters["heaviest row", f"{round(1000 * checksums[heaviest])} {label}"] = 1
    for key in keys:
        if pa.types.is_string(key.type):
            _refuse_by_row_label(key.filter(largest > 1))
    return counters


def _column_signs(numeric: Sequence[tuple[str, Array, Array]], sums: Array) -> Counters:
    """Count the signs that a column is each row's total, or an id. `sums` has the sum of each row."""
    signs = Counters()
    row_count = len(sums)
    filled_rows = int(np.count_nonzero(sums))
    filled_cells = np.bincount(np.concatenate([rows for _, rows, _ in numeric]), minlength=row_count)
    for name, rows, values in numeric:
        # A total is the sum of the row's other cells, or the number of them that are filled.
        if len(rows) == filled_rows and (
            np.allclose(2.0 * values, sums[rows]) or np.all(values == filled_cells[rows] - 1)
        ):
            signs["totals", name] = filled_rows
            signs["totals above 1", name] = int(np.count_nonzero((values > 1) & (filled_cells[rows] > 2)))
        # An id is in every row, though row numbers may start at 0.
        if len(rows) >= row_count - 1:
            signs["held", name] = row_count
            signs["quantity", name] = int(values.sum(dtype=float))
            signs["rises", name] = int(np.count_nonzero(values[1:] > values[:-1])) + row_count - len(rows)
    return signs


def _refuse_by_column_name(name: str, largest: float, source: str) -> None:
    if _ID.fullmatch(name.strip()) or re.match(_TOTAL, name.strip()):
        raise UsageError(
            f"in {source}, the column {excerpt(name)} holds {excerpt(f'{largest:.15g}')}, and seems to be an "
            f"id or a total, not an item. {_REMEDY}"
        )


def _refuse_by_row_label(labels: pa.Array) -> None:
    totals = labels.filter(pc.match_substring_regex(labels, _TOTAL))
    if len(totals):
        raise _totals_row(str(totals[0]))


def refuse_ids_and_totals(counters: Counters) -> None:
    """Judge the signs of all blocks."""
    rows = counters["one-hot", "rows"]
    if not rows:
        return
    filled_rows = counters["one-hot", "filled"]
    for sign, name in sorted(counter for counter in counters if isinstance(counter, tuple)):
        fault = None
        if sign == "totals" and counters[sign, name] == filled_rows > 2 and counters["totals above 1", name]:
            fault = "is the total of each row"
        elif sign == "held" and counters[sign, name] == rows > 4:
            if counters["rises", name] >= counters["one-hot", "steps"] > 3:
                fault = "counts up, as an id does"
            elif counters["quantity", name] >= LARGE_QUANTITY * rows:
                fault = "has a large number in every row, as an id or a price does"
        elif sign == "heaviest row" and filled_rows > 2:
            row_checksum, _, label = name.partition(" ")
            checksum = counters["one-hot", "checksum"]
            if abs(2 * int(row_checksum) - checksum) <= 1 + checksum / 1e9:
                raise _totals_row(label)
        if fault:
            raise UsageError(f"the column {excerpt(name)} {fault}. {_REMEDY}. If it is an item, write it as 1 or 0")


def columns_in_every_row(counters: Counters) -> list[str]:
    """The columns with a quantity in every row, at times above 1. Such a one may be a shop's number, or a size."""
    rows = counters["one-hot", "rows"]
    names = (counter[1] for counter in counters if counter[0] == "held" and counters[counter] == rows >= 20)
    return sorted(name for name in names if counters["quantity", name] > rows)


def _totals_row(label: str) -> UsageError:
    row = f"the row {excerpt(label)}" if label else "one row"
    return UsageError(
        f"{row} holds the totals of the others, and is not a basket. Delete it, or leave it out with --where"
    )
