"""Gathers what the page holds of a result: the facts of its run, and its rows or its scores."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from freqpairs.analysis.nesting import unnested
from freqpairs.analysis.report.choice import HEAT_ITEMS, Depths, chosen_ids
from freqpairs.analysis.report.columns import ColumnRoles, as_floats, low_is_best
from freqpairs.analysis.report.evaluation import evaluation_content
from freqpairs.analysis.report.item_index import ItemIndex
from freqpairs.analysis.report.packing import NameTable, PageContent, clip, cut_long_text, pack
from freqpairs.backends.base import Data, Shared
from freqpairs.errors import printable
from freqpairs.kernels.jit import Array
from freqpairs.options import values
from freqpairs.stages.result_rows import ResultRows, sorted_table
from freqpairs.summary import Summary

MOST_ROWS = 100_000
MOST_BYTES = 5_000_000
LONGEST_FACT = 500
# The rows carry their ids in a column with no name, which no column of a result can clash with.
_ROW_ID = ""


def page_data(rows: ResultRows, summary: Summary, item_counts: Callable[[], pa.Table] | None) -> str:
    """Return the packed content of the page. `item_counts` is called only if the rows lack the counts of items."""
    schema = unnested(rows.schema.empty_table()).schema
    content = {"run": _run_content(summary), "columns": schema.names}
    if summary.holdout:
        return pack(content | evaluation_content(rows, summary)).text

    roles = ColumnRoles.of(schema, summary)
    content |= _roles_content(roles, schema)
    if not rows.count:
        return pack(content).text

    tables = rows.tables.map(unnested)
    # The page of a comparison has no chart of the commonest items.
    counts = item_counts() if item_counts and not (roles.item_counts or roles.is_comparison) else None
    index = rows.backend.share(ItemIndex.of(tables, roles, counts))
    content["hasItemCounts"] = bool(roles.item_counts) or counts is not None

    # Long names or many measures can make the rows too large. Then try again with fewer.
    most_rows = MOST_ROWS
    while True:
        depths = Depths.within(most_rows, index.value)
        packed = pack(content | _rows_content(_collect_rows(rows, tables, index, depths), index.value, depths))
        if packed.size <= MOST_BYTES or most_rows == 0:
            return packed.text
        most_rows = int(0.9 * min(index.value.segment_rows.sum(), most_rows) * MOST_BYTES / packed.size)


def _roles_content(roles: ColumnRoles, schema: pa.Schema) -> PageContent:
    """Describe the columns. The page goes by this, and not by the command, to decide what to show."""
    return {
        "itemColumns": roles.items,
        "isSymmetric": roles.is_symmetric,
        "isComparison": roles.is_comparison,
        "numbers": roles.numbers,
        "lowIsBest": [name for name in roles.numbers if low_is_best(name)],
        "wholeNumbers": [name for name in roles.numbers if pa.types.is_integer(schema.field(name).type)],
        "orders": {"item": roles.item_orders, "segment": roles.segment_orders},
    }


def _collect_rows(rows: ResultRows, tables: Data[pa.Table], index: Shared[ItemIndex], depths: Depths) -> pa.Table:
    """Bring the rows that the page holds to the driver, in the order of the result."""
    ids = None
    if depths.segments.sum() < index.value.segment_rows.sum():
        ids = chosen_ids(rows.backend, tables, index, depths)
    held = pa.concat_tables(tables.map(partial(_rows_with_ids, index, rows.backend.share(ids))).collect())
    # The order of a nested result is only that of its lists, so it needs one more key.
    last_key = "rank" if "rank" in index.value.roles.numbers else _ROW_ID
    return sorted_table(held, [*rows.order, (last_key, "ascending")])


def _rows_with_ids(index: Shared[ItemIndex], wanted_ids: Shared[Array | None], table: pa.Table) -> pa.Table:
    """Add the rows' ids, and keep the wanted rows. None stands for all."""
    first, second = index.value.items_of(table)
    table = table.append_column(_ROW_ID, pa.array(index.value.row_ids(first, second)))
    if wanted_ids.value is not None:
        table = table.filter(pc.is_in(table[_ROW_ID], pa.array(wanted_ids.value)))
    return cut_long_text(table)


def _rows_content(held: pa.Table, index: ItemIndex, depths: Depths) -> PageContent:
    """Lay the rows out by column. Rows refer to the page's items, items to its segments, and both to its names."""
    roles = index.roles
    names = NameTable()
    # A mention is an item in a row. The rows' first items come first, and then all their second items.
    mentions = np.concatenate(index.items_of_ids(held[_ROW_ID].to_numpy()))
    items, first_mentions, item_of_mention = np.unique(mentions, return_index=True, return_inverse=True)
    segments, first_items, segment_of_item = np.unique(index.segment_of[items], return_index=True, return_inverse=True)

    def item_names(suffix: str) -> Array:
        mentioned = pa.chunked_array([chunk for column in roles.items for chunk in held[column + suffix].chunks])
        return names.positions(mentioned.take(first_mentions))

    content: PageContent = {f"row.{name}": as_floats(held, name) for name in roles.numbers}
    content |= {
        "row.a": item_of_mention[: len(held)],
        "row.b": item_of_mention[len(held) :],
        "item.id": item_names(""),
        "item.segment": segment_of_item,
        "item.place": index.places[items],
        "item.partners": index.partners[items],
        "item.depth": depths.items[items],
        "segment.rows": index.segment_rows[segments],
        "segment.items": np.bincount(index.segment_of)[segments],
        "segment.depth": depths.segments[segments],
        "segment.heat": depths.heat[segments],
        "heatItems": HEAT_ITEMS,
        "total": {"rows": int(index.segment_rows.sum()), "segments": len(index.segment_rows)},
    }
    if f"{roles.items[0]}_label" in held.column_names:
        content["item.label"] = item_names("_label")
    if roles.segment:
        row_of_each_segment = held.take(first_mentions[first_items] % len(held))
        content["segment.name"] = names.positions(row_of_each_segment[roles.segment])
        content["segment.baskets"] = as_floats(row_of_each_segment, "baskets")
    return content | names.content()


def _run_content(summary: Summary) -> PageContent:
    counts = "baskets", "min_count", "items", "frequent_items", "segments", "sides", "left_out"
    return {name: getattr(summary, name) for name in counts} | {
        "command": summary.command,
        "input": _fact(summary.input["name"]),
        "finished_at": summary.finished_at,
        "plan": summary.plan,
        "period": summary.period,
        "notices": [_fact(notice) for notice in summary.notices],
        # An option whose name is a keyword of Python, such as `from`, is stored with an underscore at its end.
        "options": {name.rstrip("_"): _fact(value) for name, value in summary.options.items()},
    }


def _fact(value: object) -> str:
    """Write a value of the summary as one short line."""
    text = ", ".join(map(str, value)) if isinstance(value, list | dict) else values.item(value)
    return clip(printable(text), LONGEST_FACT)
