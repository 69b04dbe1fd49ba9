"""Many shops' exports fill an order's own columns on its first row only.

`--fill-down` copies those values to the rows below. Without it, each block is searched for signs of that pattern. The
signs add up in the counters, and are judged once for all rows.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa

from freqpairs.errors import UsageError, excerpt, printable
from freqpairs.io.cleaning import Cleaning, as_mask
from freqpairs.io.columns import quoted
from freqpairs.io.tables import Part, flat
from freqpairs.kernels.encoding import encode
from freqpairs.kernels.jit import Array
from freqpairs.stages.regroup import run_starts
from freqpairs.stages.rows import Counters

# A column that is filled on later rows too nearly always shows it within so many rows.
FIRST_LOOK = 2_000
# The pattern is believed if every basket has it, or if chance would give it once in 2 to this power.
UNLIKELY_BITS = 10
# This counts the blocks in which neighbouring rows share their keys.
REPEATED_KEYS = "repeated", "keys"


def filled_down(parts: Iterable[Part], names: Sequence[str], keys: Sequence[str], cleaning: Cleaning) -> Iterator[Part]:
    """Fill the empty cells of the columns `names` from above, within each basket. `parts` are one file's, in order."""
    last_row: dict[str, pa.Array] = {}
    for table, counters in parts:
        cells = {name: cleaning.values(_column(table, name)) for name in (*keys, *names)}
        if last_row:  # A basket may go on from the table before, so that table's last row is put in front.
            cells = {name: pa.concat_arrays([last_row[name], column]) for name, column in cells.items()}
        origins = _origins(cells, names, keys)
        for name in names:
            first = len(cells[name]) - len(table)
            filled = _taken(cells[name], origins[name][first:])
            table = table.set_column(table.column_names.index(name), name, filled)
        last_row = {name: column.take(origins[name][-1:]) for name, column in cells.items()}
        yield Part(table, counters)


def _origins(cells: Mapping[str, pa.Array], names: Sequence[str], keys: Sequence[str]) -> dict[str, Array]:
    """For each cell, the number of the row from which it takes its value: its own, or one above."""
    rows = np.arange(len(cells[keys[0]]), dtype=np.int32)
    has_value = {name: as_mask(column.is_valid()) for name, column in cells.items()}
    # The keys are filled first, as they say where each basket starts.
    origins = {key: np.maximum.accumulate(rows * has_value[key]) if key in names else rows for key in keys}
    filled_keys = [pa.array(encode(cells[key]).codes[origins[key]], mask=~has_value[key][origins[key]]) for key in keys]
    starts_basket = run_starts(filled_keys)
    for name in names:
        if name not in keys:
            origins[name] = np.maximum.accumulate(rows * (has_value[name] | starts_basket))
    return origins


def first_row_signs(table: pa.Table, name: str, keys: Sequence[str], cleaning: Cleaning) -> Counters:
    """Count what a table shows of whether a column is filled only on each basket's first row."""
    # Most columns are cleared by their first rows, which spares a look at the rest.
    samples = [table.slice(0, FIRST_LOOK), table] if len(table) > FIRST_LOOK else [table]
    for sample in samples:
        has_value = as_mask(cleaning.values(_column(sample, name)).is_valid())
        starts_basket = run_starts([cleaning.values(_column(sample, key)) for key in keys])
        if (has_value & ~starts_basket).any():
            return Counters({("later rows", name): 1})
    lengths = np.diff(np.flatnonzero(starts_basket), append=len(starts_basket))
    lengths_if_filled = lengths[has_value[starts_basket] & (lengths > 1)]
    return Counters(
        {
            ("baskets", name): int((lengths > 1).sum()),
            ("first rows", name): len(lengths_if_filled),
            # By chance, a basket's one value would be on its first row once in as many times as it has rows.
            ("bits", name): int(np.log2(lengths_if_filled).sum()),
        }
    )


def key_signs(
    table: pa.Table, keys: Sequence[str], cleaning: Cleaning, would_count: Callable[[pa.Table], Array]
) -> Counters:
    """Note whether neighbouring rows share their keys, and count the rows that `would_count` if they had a key."""
    sample = table.slice(0, FIRST_LOOK)
    cells = [cleaning.values(_column(sample, key)) for key in keys]
    signs = Counters({REPEATED_KEYS: int(not run_starts(cells).all())})
    for key, column in zip(keys, cells, strict=True):
        if column.null_count:
            signs["gaps", key] = int(np.count_nonzero(would_count(sample.filter(column.is_null()))))
    return signs


def refuse_unfilled(counters: Counters, unfilled_keys: Sequence[str]) -> None:
    """Judge the signs of all blocks. The caller names `unfilled_keys` only if every basket came out with one item."""
    for key in unfilled_keys:
        if counters["gaps", key] and not counters[REPEATED_KEYS]:
            raise UsageError(
                f"every basket has one item, and some rows have nothing in {excerpt(key)}. If it is filled only on the "
                f"first row of each basket, as in many shops' exports, give --fill-down {excerpt(key)}. If those rows "
                "are in no basket, as views are in a log whose order id is only on purchases, leave them out with "
                f'--where "{printable(quoted(key))} IS NOT NULL"'
            )
    for name in sorted({counter[1] for counter in counters if counter[0] == "first rows"}):
        first_rows = counters["first rows", name]
        is_pattern = first_rows == counters["baskets", name] or counters["bits", name] >= UNLIKELY_BITS
        if first_rows > 1 and is_pattern and not counters["later rows", name]:
            raise _unfilled(name)


def _unfilled(name: str) -> UsageError:
    return UsageError(
        f"the column {excerpt(name)} is filled only on the first row of each basket, as in many shops' exports, so "
        f"baskets would be torn apart. Give --fill-down {excerpt(name)}"
    )


def _column(table: pa.Table, name: str) -> pa.Array:
    return flat(table.column(table.column_names.index(name)))


def _taken(cells: pa.Array, origins: Array) -> pa.Array:
    """Filled text becomes a dictionary, as its copies could be of any size."""
    if cells.type != pa.string():
        return cells.take(origins)
    valid = as_mask(cells.is_valid())
    indices = pa.array((np.cumsum(valid, dtype=np.int32) - 1)[origins], mask=~valid[origins])
    return pa.DictionaryArray.from_arrays(indices, cells.filter(valid), safe=False)
