"""Turn an input's tables or lines into the rows of items that the stages take."""

import itertools
from dataclasses import replace
from typing import Any, NamedTuple

import pyarrow as pa

from freqpairs.backends.base import Backend
from freqpairs.errors import UsageError
from freqpairs.io.cleaning import Cleaning, as_mask
from freqpairs.io.columns import listed
from freqpairs.io.file_input import FileInput
from freqpairs.io.layouts.events import timing_of
from freqpairs.io.layouts.layout import Layout
from freqpairs.io.source import Source
from freqpairs.io.tables import Input
from freqpairs.io.unnesting import ROW_COLUMN
from freqpairs.options import Options
from freqpairs.options.time import MOST, Period, nanoseconds, written
from freqpairs.stages.rows import Baskets, Rows
from freqpairs.stages.tuning import Tuning

HOUR = 3600 * 10**9
# Events take so many times the room of order lines, as each has a time, and in a log a key of its own.
EVENT_SIZE = 6


class BasketInput(NamedTuple):
    """An opened input: its baskets, and what later steps must know of how they were read."""

    baskets: Baskets
    item_type: pa.DataType
    cleaning: Cleaning
    details: dict[str, Any]  # how the input was read, for the summary
    period: Period = Period()


def open_baskets(source: Source, options: Options, tuning: Tuning, backend: Backend) -> BasketInput:
    """Open the input. With --last but no --until, the period ends with the newest event, which is looked for first."""
    if not options.last or options.until:
        return read_baskets(source.open(options, tuning, backend), options)

    def read_since(instant: int, options: Options) -> BasketInput:
        options = replace(options, since=written(max(-MOST, instant)), last=None)
        return read_baskets(source.open(options, tuning, backend), options)

    length = nanoseconds(options.last)
    # The newest event may be of any kind, and a reader keeps every kind only if it is to make sessions.
    every_kind = replace(options, session_gap=options.last)
    data = source.open(every_kind, tuning, backend)
    whole = read_baskets(data, every_kind)
    # Folders and statistics say where to look first, though the rows there may all be filtered out.
    likely_starts = [data.newest - HOUR, data.newest - length] if data.newest else []
    likely_parts = (read_since(start, every_kind) for start in likely_starts)
    for part in itertools.chain(likely_parts, [whole]):
        newest_of_blocks = part.baskets.rows.flat_map(_newest).collect()
        if newest_of_blocks:
            return read_since(max(newest_of_blocks) - length + 1, options)
    return whole


def _newest(rows: Rows) -> list[int]:
    """The time of the block's newest event that has an item, if there is one."""
    times = rows.without_items(as_mask(rows.items.is_null()), "empty_items").times
    return [int(times.max())] if times is not None and len(times) else []


def read_baskets(data: Input, options: Options) -> BasketInput:
    """Choose the layout, check its columns, and set up the reading. No rows are read yet."""
    cleaning = Cleaning(data.is_text or bool(options.item_separator), options.ignore_case, options.exclude_item)
    if not (options.item_col or options.one_hot):
        if isinstance(data, FileInput) and data.is_text:
            return BasketInput(data.lines(cleaning), pa.string(), cleaning, _details(data, "lines"))
        options = replace(options, item_col=_only_array_column(data))

    layout = Layout.of(options, data.name, is_text=data.is_text)
    tables = data.tables(layout.wanted)
    item_type = layout.item_type(tables.schema)
    if not layout.is_keyed and ROW_COLUMN not in tables.schema.names:
        options.needs("basket_col", "within", "ordered", "event_col")
    cleaning.named(options.exclude_item, item_type)  # This refuses a name that cannot be of the items' type.
    rows = tables.parts.map(lambda part: layout.rows(*part, cleaning))
    name = "one-hot" if options.one_hot else "rows" if layout.is_keyed else "lists"
    nbytes = tables.nbytes * (EVENT_SIZE if options.time_col else 1)
    baskets = Baskets(rows, layout.is_keyed, nbytes, timing_of(options))
    return BasketInput(baskets, item_type, cleaning, _details(data, name), options.period)


def _only_array_column(data: Input) -> str:
    """With no column named, the items are in the one column of lists."""
    schema = data.schema()
    arrays = [field.name for field in schema if "list" in str(field.type).partition("<")[0]]
    if len(arrays) != 1:
        raise UsageError(
            f"{data.name} has the columns {listed(schema.names)}. For an item a row, name them with --basket-col "
            "and --item-col; for a list of items, with --item-col; for a column for each item, give --one-hot"
        )
    return str(arrays[0])


def _details(data: Input, layout: str) -> dict[str, Any]:
    return {"name": data.name, "format": data.details["format"], "layout": layout, **data.details}
