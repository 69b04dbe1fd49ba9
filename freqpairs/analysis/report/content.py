"""What the page holds of a result, packed by column and compressed."""

import base64
import json
import zlib
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from freqpairs.analysis.nesting import unnested
from freqpairs.analysis.report.choice import HEAT_ITEMS, MOST_SEGMENTS, Depths, chosen_ids
from freqpairs.analysis.report.columns import Roles, numbers
from freqpairs.analysis.report.item_index import ItemIndex
from freqpairs.arrays import python_values
from freqpairs.backends.base import Shared
from freqpairs.errors import printable
from freqpairs.kernels.jit import Array
from freqpairs.options import values
from freqpairs.stages.result_rows import ResultRows
from freqpairs.summary import Summary

MOST_ROWS = 100_000
MOST_BYTES = 5_000_000
LONGEST_NAME = 120
LONGEST_FACT = 500

Content = dict[str, Any]  # its arrays travel as floats, and the rest as JSON


def page_data(rows: ResultRows, summary: Summary, items: Callable[[], pa.Table] | None) -> str:
    """At most MOST_BYTES of Base64, in which no name can end the script element that holds it."""
    schema = unnested(rows.schema.empty_table()).schema
    about = {"run": _run(summary), "columns": schema.names}
    if summary.holdout:
        return _packed(about | _scores(rows, summary))[0]
    if not rows.count:
        return _packed(about)[0]
    backend, roles, tables = rows.backend, Roles.of(schema, summary), rows.tables.map(unnested)
    counts = items() if items and not roles.item_counts else None
    index = backend.share(ItemIndex.of(tables, roles, counts))
    about["hasItemCounts"] = bool(roles.item_counts) or counts is not None
    most_rows, total = MOST_ROWS, index.value.segment_rows.sum()
    while True:
        depths = Depths.within(most_rows, index.value)
        ids = backend.share(chosen_ids(backend, tables, index, depths) if depths.segments.sum() < total else None)
        held = pa.concat_tables(tables.map(partial(_held, index, ids)).collect())
        held = held.sort_by([*rows.order, ("rank" if "rank" in roles.numbers else "", "ascending")])
        text, size = _packed(about | _pairs(held, index.value, depths))
        if size <= MOST_BYTES or most_rows == 0:
            return text
        most_rows = int(0.9 * min(total, most_rows) * MOST_BYTES / size)


def _held(index: Shared[ItemIndex], wanted: Shared[Array | None], table: pa.Table) -> pa.Table:
    """The wanted rows, with their ids in a last column that has no name."""
    ids = pa.array(index.value.row_ids(*index.value.ends(table)))
    table = table.append_column("", ids)
    return _cut(table if wanted.value is None else table.filter(pc.is_in(ids, pa.array(wanted.value))))


def _cut(table: pa.Table) -> pa.Table:
    """Texts keep one character too many, which tells that they were longer."""

    def cut(column: pa.ChunkedArray) -> pa.ChunkedArray:
        if column.type in (pa.string(), pa.large_string()):
            return pc.utf8_slice_codeunits(column, 0, LONGEST_NAME + 1)
        is_binary = column.type in (pa.binary(), pa.large_binary())
        return pc.binary_slice(column, 0, LONGEST_NAME + 1) if is_binary else column

    return pa.table(list(map(cut, table.columns)), table.column_names)


def _pairs(held: pa.Table, index: ItemIndex, depths: Depths) -> Content:
    """Rows refer to the items on the page, those to their segments, and both to the names."""
    roles, names, count = index.roles, _Names(), len(held)
    ends = np.concatenate(np.divmod(held[""].to_numpy(), len(index.keys)))
    items, firsts, item_of = np.unique(ends, return_index=True, return_inverse=True)
    segments, openers, segment_of = np.unique(index.segment_of[items], return_index=True, return_inverse=True)

    def of_items(suffix: str) -> Array:
        both = pa.chunked_array([chunk for end in roles.ends for chunk in held[end + suffix].chunks])
        return names.positions(both.take(firsts))

    content = {f"row.{name}": numbers(held, name) for name in roles.numbers} | {
        "row.a": item_of[:count],
        "row.b": item_of[count:],
        "item.id": of_items(""),
        "item.segment": segment_of,
        "item.place": index.places[items],
        "item.partners": index.partners[items],
        "item.depth": depths.items[items],
        "segment.rows": index.segment_rows[segments],
        "segment.items": np.bincount(index.segment_of)[segments],
        "segment.depth": depths.segments[segments],
        "segment.heat": depths.heat[segments],
    }
    if f"{roles.ends[0]}_label" in held.column_names:
        content["item.label"] = of_items("_label")
    if roles.segment:
        examples = held.take(firsts[openers] % count)
        content["segment.name"] = names.positions(examples[roles.segment])
        content["segment.baskets"] = numbers(examples, "baskets")
    return {
        **content,
        **names.content(),
        "ends": roles.ends,
        "numbers": roles.numbers,
        "orders": {"item": roles.item_orders, "segment": roles.segment_orders},
        "heatItems": HEAT_ITEMS,
        "total": {"rows": int(index.segment_rows.sum()), "segments": len(index.segment_rows)},
    }


def _scores(rows: ResultRows, summary: Summary) -> Content:
    """The rows of `evaluate` in whole segments, starting with the one that had the most baskets to score."""
    names, holdout = _Names(), summary.holdout or {}
    if summary.segments is None:
        scores = [row | {"scored_baskets": holdout["scored_baskets"]} for row in rows.to_arrow().to_pylist()]
    else:
        table = _cut(
            rows.head(MOST_SEGMENTS * len(holdout["hit_rates"]), [("scored_baskets", "descending"), *rows.order])
        )
        segments = pa.array(names.positions(table.column(0)))
        scores = table.set_column(0, "segment", segments).to_pylist()
    return names.content() | {"scores": scores, "hasAllScores": rows.count == len(scores)}


class _Names:
    def __init__(self) -> None:
        self._positions: dict[str | None, int] = {}

    def positions(self, column: pa.ChunkedArray) -> Array:
        texts = (None if value is None else _clip(values.item(value), LONGEST_NAME) for value in python_values(column))
        return np.array([self._positions.setdefault(text, len(self._positions)) for text in texts])

    def content(self) -> Content:
        """The page shows control characters spelled out, but saves them as they are."""
        spelled = {at: shown for text, at in self._positions.items() if text and (shown := printable(text)) != text}
        return {"names": list(self._positions), "spelled": spelled, "longestName": LONGEST_NAME}


def _run(summary: Summary) -> Content:
    counts = "command", "baskets", "min_count", "items", "frequent_items", "segments", "left_out"
    return {name: getattr(summary, name) for name in counts} | {
        "input": _fact(summary.input["name"]),
        "finished_at": summary.finished_at,
        "plan": summary.plan,
        "period": summary.period,
        "notices": list(map(_fact, summary.notices)),
        "options": {name.rstrip("_"): _fact(value) for name, value in summary.options.items()},
    }


def _fact(value: object) -> str:
    text = ", ".join(map(str, value)) if isinstance(value, list | dict) else values.item(value)
    return _clip(printable(text), LONGEST_FACT)


def _clip(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def _packed(content: Content) -> tuple[str, int]:
    """The JSON and the floats, and their size. Names that compress well still count, as the browser unpacks them."""
    arrays = {name: value for name, value in content.items() if isinstance(value, np.ndarray)}
    rest = {name: value for name, value in content.items() if name not in arrays}
    rest["lengths"] = {name: len(array) for name, array in arrays.items()}
    facts = json.dumps(rest, ensure_ascii=False, separators=(",", ":")).encode()
    floats = b"".join(array.astype("<f8").tobytes() for array in arrays.values())
    text = " ".join(base64.b64encode(zlib.compress(part, 3)).decode() for part in (facts, floats))
    return text, max(len(text), len(facts))
