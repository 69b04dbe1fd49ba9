"""A column for each item, with flags, quantities or the item's name in the cells.

Ids and totals are numbers too. What the blocks show of them adds up in their notes, and is judged once for all rows.
"""

import re
import zlib
from collections.abc import Iterator, Sequence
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
# What pandas, R and Spark call a column of row numbers.
_INDEX_COLUMN = re.compile(r"|Unnamed: \d+|__index_level_\d+__|_c0")
_REMEDY = "Name a column of ids with --basket-col, and leave out any other with --exclude-item"
# A column that is in every row is believed to be an item only while its mean is below this.
LARGE_QUANTITY = 10


class _Held(NamedTuple):
    """The rows that hold one column's item, and how many of it."""

    rows: Array
    quantities: Array | None  # None for a column of booleans


def one_hot_rows(table: pa.Table, keys: Sequence[pa.Array], cleaning: Cleaning, source: str) -> Rows:
    """Memory grows with the cells that are present, and not with the table's width."""
    names = table.column_names
    items = cleaning.values(pa.array(names, pa.string()), fold=cleaning.ignore_case)
    excluded = as_mask(pc.is_in(items, cleaning.named(cleaning.excluded, pa.string())))
    held = dict(_read_columns(table, excluded, source))
    counted = [(names[index], each) for index, each in held.items() if not excluded[index]]
    counters = _signs(counted, len(table), keys, source)
    holders = np.concatenate([np.zeros(0, np.uint32), *(each.rows for each in held.values())])
    order, offsets = sort_by_group(holders, len(table))
    codes, firsts = encode(items)
    codes = np.repeat(codes[list(held)], [len(each.rows) for each in held.values()])
    return Rows(offsets.astype(np.int32), codes[order], items.take(firsts), counters=counters)


def _read_columns(table: pa.Table, excluded: Array, source: str) -> Iterator[tuple[int, _Held]]:
    names, texts = table.column_names, {}
    for index, (name, cells) in enumerate(zip(names, table.columns, strict=True)):
        kind = cells.type
        if _INDEX_COLUMN.fullmatch(name.strip()) or pa.types.is_null(kind) or (excluded[index] and kind.num_fields):
            continue
        if pa.types.is_boolean(kind):
            yield index, _Held(np.asarray(pc.indices_nonzero(cells)).astype(np.uint32), None)
        elif pa.types.is_integer(kind) or pa.types.is_floating(kind):
            yield index, _held(np.asarray(cells))
        else:
            require_simple(name, kind)
            codes, values = encoded(cells)
            texts[index] = codes, values.cast(pa.string())
    if not texts:
        return

    # The distinct cells of all columns are understood in one go, as each call to Arrow costs some time.
    values = pa.concat_arrays([values for _, values in texts.values()])
    bounds = offsets_of(np.array([len(values) for _, values in texts.values()]))
    words = clean_text(values, fold=True).fill_null("")
    column_names = clean_text(pa.array(names, pa.string()), fold=True).take(np.repeat(list(texts), np.diff(bounds)))
    is_name, is_blank = as_mask(pc.equal(words, column_names)), as_mask(pc.equal(words, ""))
    meanings = _quantities(words)
    meanings[is_name & np.isnan(meanings)] = 1
    for (index, (codes, _)), start, stop in zip(texts.items(), bounds, bounds[1:], strict=False):
        own = meanings[start:stop]
        if not own.any() and is_blank[start:stop].any():  # the name may be one like "f" or "no"
            own = is_name[start:stop].astype(float)
        if not excluded[index] and np.isnan(own).any():
            odd = values[start + np.isnan(own).argmax()]
            raise UsageError(
                f"in {source}, the column {excerpt(names[index])} holds {excerpt(odd)}, but --one-hot needs a "
                f"quantity, true or false, or the column's name. {_REMEDY}"
            )
        rows = np.flatnonzero((own > 0).take(codes))
        yield index, _Held(rows.astype(np.uint32), own[codes[rows]])


def _held(numbers: Array) -> _Held:
    rows = np.flatnonzero(numbers > 0)
    return _Held(rows.astype(np.uint32), numbers[rows])


def _quantities(words: pa.Array) -> Array:
    """NaN where a word is neither a number nor a flag."""
    with_points = pc.replace_substring(words, ",", ".")
    numbers = pc.if_else(pc.match_substring_regex(with_points, ONLY_A_NUMBER), with_points, "nan")
    result = np.array(numbers.cast(pa.float64()))
    for flags, quantity in (PRESENT, 1), (ABSENT, 0):
        result[as_mask(pc.is_in(words, pa.array(flags, pa.string())))] = quantity
    return result


def _signs(columns: Sequence[tuple[str, _Held]], count: int, keys: Sequence[pa.Array], source: str) -> Counters:
    counters = Counters({("one-hot", "rows"): count, ("one-hot", "steps"): max(0, count - 1)})
    numbers = [(name, rows, values) for name, (rows, values) in columns if values is not None and len(rows)]
    if not numbers:
        return counters
    sums, checksums, most = np.zeros(count), np.zeros(count), np.zeros(count)
    for name, rows, values in numbers:
        sums[rows] += values
        checksums[rows] += values * float(zlib.crc32(name.encode()) % 997 + 1)
        if (largest := values.max()) > 1:
            most[rows] = np.maximum(most[rows], values)
            if _ID.fullmatch(name.strip()) or re.match(_TOTAL, name.strip()):
                raise UsageError(
                    f"in {source}, the column {excerpt(name)} holds {excerpt(f'{largest:.15g}')}, and seems to be an "
                    f"id or a total, not an item. {_REMEDY}"
                )
    if not np.isfinite(checksums).all():
        return counters
    filled = int(np.count_nonzero(sums))
    sizes = np.bincount(np.concatenate([rows for _, rows, _ in numbers]), minlength=count)
    for name, rows, values in numbers:
        if len(rows) == filled and (np.allclose(2.0 * values, sums[rows]) or np.all(values == sizes[rows] - 1)):
            counters["totals", name] = filled
            counters["totals above 1", name] = int(np.count_nonzero((values > 1) & (sizes[rows] > 2)))
        if len(rows) >= count - 1:  # row numbers may start at 0
            counters["held", name] = count
            counters["quantity", name] = int(values.sum(dtype=float))
            counters["rises", name] = int(np.count_nonzero(values[1:] > values[:-1])) + count - len(rows)
    counters.update({("one-hot", "filled"): filled, ("one-hot", "checksum"): round(1000 * checksums.sum())})
    if most[heaviest := int(checksums.argmax())] > 1:
        label = ", ".join(str(key[heaviest]) for key in keys)
        counters["heaviest row", f"{round(1000 * checksums[heaviest])} {label}"] = 1
    for key in (key for key in keys if pa.types.is_string(key.type)):
        for label in key.filter(most > 1).filter(pc.match_substring_regex(key.filter(most > 1), _TOTAL))[:1]:
            raise _totals_row(str(label))
    return counters


def refuse_ids_and_totals(counters: Counters) -> None:
    rows, steps, filled, checksum = (counters["one-hot", figure] for figure in ("rows", "steps", "filled", "checksum"))
    for sign, name in sorted(note for note in counters if isinstance(note, tuple)) if rows else ():
        fault = None
        if sign == "totals" and counters[sign, name] == filled > 2 and counters["totals above 1", name]:
            fault = "is the total of each row"
        elif sign == "held" and counters[sign, name] == rows > 4:
            if counters["rises", name] >= steps > 3:
                fault = "counts up, as an id does"
            elif counters["quantity", name] >= LARGE_QUANTITY * rows:
                fault = "has a large number in every row, as an id or a price does"
        elif sign == "heaviest row" and filled > 2:
            own, _, label = name.partition(" ")
            if abs(2 * int(own) - checksum) <= 1 + checksum / 1e9:
                raise _totals_row(label)
        if fault:
            raise UsageError(f"the column {excerpt(name)} {fault}. {_REMEDY}. If it is an item, write it as 1 or 0")


def columns_in_every_row(counters: Counters) -> list[str]:
    """Those with quantities above 1, which may be a shop's number or a size after all."""
    rows = counters["one-hot", "rows"]
    names = (note[1] for note in counters if note[0] == "held" and counters[note] == rows >= 20)
    return sorted(name for name in names if counters["quantity", name] > rows)


def _totals_row(label: str) -> UsageError:
    row = f"the row {excerpt(label)}" if label else "one row"
    return UsageError(
        f"{row} holds the totals of the others, and is no basket. Delete it, or leave it out with --where"
    )
