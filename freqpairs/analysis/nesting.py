"""Converts between a row for each partner and the `--nested` form, which has a row of arrays for each list."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from freqpairs.io.tables import flat
from freqpairs.stages.sorting import places_in_runs

# These columns get a plural name when they become arrays. The columns of measures keep their names.
ARRAYS = {name: f"{name}s" for name in ("partner", "partner_label", "pair_count", "score", "source")}


def nested(table: pa.Table, *, has_segments: bool) -> pa.Table:
    """Turn each list into one row, with arrays in order of rank. The table must hold whole lists.

    The columns before `rank` describe the list, as does a segment's number of baskets. The others describe a partner.
    """
    rank_position = table.column_names.index("rank")
    list_starts = np.flatnonzero(np.asarray(table.column(rank_position)) == 1)
    offsets = pa.array(np.append(list_starts, len(table)), pa.int32())
    columns = {}
    for position, name in enumerate(table.column_names):
        column = flat(table.column(position))
        if position < rank_position or (has_segments and name == "baskets"):
            columns[name] = column.take(list_starts)
        elif position > rank_position:
            columns[ARRAYS.get(name, name)] = pa.ListArray.from_arrays(offsets, column)
    return pa.table(columns)


def unnested(table: pa.Table) -> pa.Table:
    """Give each partner a row again. A table without arrays is returned as it is."""
    if not any(map(pa.types.is_list, table.schema.types)):
        return table
    lengths = np.asarray(pc.list_value_length(table["partners"]))
    list_of_partner = np.repeat(np.arange(len(table)), lengths)
    singular_names = {plural: singular for singular, plural in ARRAYS.items()}
    columns = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        if name == "partners":
            columns["rank"] = places_in_runs(list_of_partner) + 1
        if pa.types.is_list(column.type):
            columns[singular_names.get(name, name)] = pc.list_flatten(column)
        else:
            columns[name] = column.take(list_of_partner)
    return pa.table(columns)
