"""From an input's tables or lines to the rows that the stages take."""

import itertools
from dataclasses import replace
from typing import Any, NamedTuple

import pyarrow as pa

from freqpairs.backends.base import Backend
from freqpairs.errors import UsageError
from freqpairs.io.cleaning import Cleaning
from freqpairs.io.columns import listed
from freqpairs.io.file_input import FileInput
from freqpairs.io.layouts.events import timing_of
from freqpairs.io.layouts.layout import Layout
from freqpairs.io.source import Source
from freqpairs.io.tables import Input
from freqpairs.options import Options
from freqpairs.options.time import MOST, Period, nanoseconds, written
from freqpairs.stages.rows import Baskets, Rows
from freqpairs.stages.tuning import Tuning

HOUR = 3600 * 10**9
# Events take so many times the room of order lines, as each has a time, and in a log a key of its own.
EVENT_SIZE = 6


class BasketInput(NamedTuple):
    baskets: Baskets
    item_type: pa.DataType
    cleaning: Cleaning
    details: dict[str, Any]  # how the input was read, for the summary
    period: Period = Period()


def open_baskets(source: Source, options: Options, tuning: Tuning, backend: Backend) -> BasketInput:
    """With --last but no --until, the period ends with the newest event, so that is looked for first."""

    def read(options: Options) -> BasketInput:
        return read_baskets(source.open(options, tuning, backend), options)

    def since(instant: int, options: Options) -> Options:
        return replace(options, since=written(max(-MOST, instant)), last=None)

    if not options.last or options.until:
        return read(options)
    # Events of every kind count here, and only for sessions are they all kept.
    length, every_kind = nanoseconds(options.last), replace(options, session_gap=options.last)
    whole = read_baskets(data := source.open(every_kind, tuning, backend), every_kind)
    # Folders and statistics say where to look, though the rows there may all be filtered out.
    likely = (read(since(data.newest - back, every_kind)) for back in (HOUR, length) if data.newest)
    for reading in itertools.chain(likely, [whole]):
        if newest := reading.baskets.rows.flat_map(_newest).collect():
            return read(since(max(newest) - length + 1, options))
    return whole


def _newest(rows: Rows) -> list[int]:
    return [int(rows.times.max())] if rows.times is not None and len(rows.times) else []


def read_baskets(data: Input, options: Options) -> BasketInput:
    cleaning = Cleaning(data.is_text or bool(options.item_separator), options.ignore_case, options.exclude_item)
    if not (options.item_col or options.one_hot):
        if isinstance(data, FileInput) and data.is_text:
            return BasketInput(data.lines(cleaning), pa.string(), cleaning, _details(data, "lines"))
        options = replace(options, item_col=_only_array_column(data))

    layout = Layout.of(options, data.name, is_text=data.is_text)
    tables = data.tables(layout.wanted)
    item_type = layout.item_type(tables.schema)
    cleaning.named(options.exclude_item, item_type)  # a name that cannot be of that type is refused now
    rows = tables.parts.map(lambda part: layout.rows(*part, cleaning))
    name = "one-hot" if options.one_hot else "rows" if options.basket_col else "lists"
    nbytes = tables.nbytes * (EVENT_SIZE if options.time_col else 1)
    baskets = Baskets(rows, bool(options.basket_col), nbytes, timing_of(options))
    return BasketInput(baskets, item_type, cleaning, _details(data, name), options.period)


def _only_array_column(data: Input) -> str:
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
