"""Shop exports fill an order's own columns on its first row only. `--fill-down` mends that; without it, it is told."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa

from freqpairs.errors import UsageError, excerpt
from freqpairs.io.cleaning import Cleaning, as_mask
from freqpairs.io.tables import Part, flat
from freqpairs.kernels.encoding import encode
from freqpairs.kernels.jit import Array
from freqpairs.stages.regroup import run_starts
from freqpairs.stages.rows import Counters

# A column that belongs to the rows nearly always shows it within so many.
FIRST_LOOK = 2_000
# The pattern is believed if every basket has it, or if chance would give it once in 2 to this power.
UNLIKELY_BITS = 10
REPEATED_KEYS = "repeated", "keys"  # a note whose name is a pair is not shown


def filled_down(parts: Iterable[Part], names: Sequence[str], keys: Sequence[str], cleaning: Cleaning) -> Iterator[Part]:
    """`parts` are those of one file, in order. Filled text is a dictionary, as its copies could be any size."""
    above: dict[str, pa.Array] = {}
    for table, counters in parts:
        cells = {name: cleaning.values(_column(table, name)) for name in (*keys, *names)}
        cells = {name: pa.concat_arrays([above.get(name, own[:0]), own]) for name, own in cells.items()}
        rows = np.arange(len(cells[keys[0]]), dtype=np.int32)
        has_value = {name: as_mask(own.is_valid()) for name, own in cells.items()}
        # Each cell takes its value from a row: its own, or one above.
        origins = {key: np.maximum.accumulate(rows * has_value[key]) if key in names else rows for key in keys}
        starts = run_starts(
            [pa.array(encode(cells[key]).codes[own], mask=~has_value[key][own]) for key, own in origins.items()]
        )
        origins = {name: np.maximum.accumulate(rows * (has_value[name] | starts)) for name in names} | origins
        for name in names:
            filled = _taken(cells[name], origins[name][len(rows) - len(table) :])
            table = table.set_column(table.column_names.index(name), name, filled)
        above = {name: own.take(origins[name][-1:]) for name, own in cells.items()}
        yield Part(table, counters)


def first_row_signs(table: pa.Table, name: str, keys: Sequence[str], cleaning: Cleaning) -> Counters:
    """What a table says of whether a column is filled only on each basket's first row."""
    for rows in (table.slice(0, FIRST_LOOK), table)[: 1 + (len(table) > FIRST_LOOK)]:
        valid = as_mask(cleaning.values(_column(rows, name)).is_valid())
        starts = run_starts([cleaning.values(_column(rows, key)) for key in keys])
        if (valid & ~starts).any():
            return Counters({("later rows", name): 1})
    lengths = np.diff(np.flatnonzero(starts), append=len(starts))
    filled = lengths[valid[starts] & (lengths > 1)]
    figures = {"baskets": (lengths > 1).sum(), "first rows": len(filled), "bits": np.log2(filled).sum()}
    return Counters({(sign, name): int(figure) for sign, figure in figures.items()})


def key_signs(table: pa.Table, keys: Sequence[str], cleaning: Cleaning) -> Counters:
    """The same of the keys, whose gaps a filter may hide. One that is on two rows in a row is not of that kind."""
    cells = [cleaning.values(_column(table.slice(0, FIRST_LOOK), key)) for key in keys]
    gaps = {("gaps", key): own.null_count for key, own in zip(keys, cells, strict=True)}
    return Counters(gaps | {REPEATED_KEYS: int(not run_starts(cells).all())})


def refuse_unfilled(counters: Counters, unfilled_keys: Sequence[str]) -> None:
    """The keys are given if every basket came out with one item."""
    for key in unfilled_keys:
        if counters["gaps", key] and not counters[REPEATED_KEYS]:
            raise _unfilled(key)
    for name in sorted({note[1] for note in counters if note[0] == "first rows"}):
        later, baskets, first, bits = (counters[sign, name] for sign in ("later rows", "baskets", "first rows", "bits"))
        if not later and first > 1 and (first == baskets or bits >= UNLIKELY_BITS):
            raise _unfilled(name)


def _unfilled(name: str) -> UsageError:
    return UsageError(
        f"the column {excerpt(name)} is filled only on the first row of each basket, as in many shops' exports, so "
        f"baskets would be torn apart. Give --fill-down {excerpt(name)}"
    )


def _column(table: pa.Table, name: str) -> pa.Array:
    return flat(table.column(table.column_names.index(name)))


def _taken(cells: pa.Array, origins: Array) -> pa.Array:
    if cells.type != pa.string():
        return cells.take(origins)
    valid = as_mask(cells.is_valid())
    indices = pa.array((np.cumsum(valid, dtype=np.int32) - 1)[origins], mask=~valid[origins])
    return pa.DictionaryArray.from_arrays(indices, cells.filter(valid), safe=False)
