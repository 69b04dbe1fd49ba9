"""Every option, once. The command line, job files and the library's keywords all come from these classes.

This package imports nothing heavy, so that `--help` and option errors are instant.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Self

from freqpairs import limits
from freqpairs.errors import UsageError, excerpt, is_secret
from freqpairs.options import time, values
from freqpairs.options.base import COUNTING, READING, OptionSet, option, spelled
from freqpairs.options.events import AGAINST_CHANCE, check_events, misleading

MEASURES = (
    *("leverage", "conviction", "jaccard", "cosine", "kulczynski", "zhang", "certainty"),
    *("odds_ratio", "chi_squared", "llr", "npmi"),
)
DEFAULT_RANKINGS = "llr", "confidence", "cosine"
LISTS = "recommend", "evaluate"
_DIRECTED = "rules", *LISTS
_PAIRS = "mine", *_DIRECTED
# The options that name a table beside the input.
LOOKUP_OPTIONS = "labels", "items", "exclude_items"


def _table(value: Any) -> Any:
    is_table = hasattr(type(value), "columns") or hasattr(value, "__arrow_c_stream__")
    return value if is_table else values.text(value)


def _rankings(value: Any) -> str | tuple[str, ...]:
    parse = values.one_of("pair_count", "support", "confidence", "lift", *MEASURES)
    names = values.many(parse)([name for part in values.many(str)(value) or [""] for name in part.split(",")])
    return names if len(names) > 1 else str(names[0])


@dataclass(frozen=True)
class Options(OptionSet):
    """What to read and what to find."""

    # fmt: off
    min_count: int | None = option(
        "threshold", "keep pairs that are in at least N baskets", values.count(), "N")
    min_support: Fraction | None = option(
        "threshold", "keep pairs that are in at least this share of baskets: 0.01 or 1%", values.support, "SHARE")
    top: int | None = option(
        "threshold", "keep the K commonest pairs (of each segment)", values.count(limits.TOP), "K", commands=_PAIRS)

    basket_col: tuple[str, ...] = option(
        "layout", "the column that says which basket a row belongs to; repeat it for a compound key",
        values.many(values.text), "NAME", default=())
    item_col: str | None = option(
        "layout", "the column with the item, or with a list of items", values.text, "NAME")
    item_separator: str | None = option(
        "layout", "split the text of --item-col at this", values.text, "TEXT")
    one_hot: bool = option(
        "layout", "a table with a row for each basket and a column for each item")
    lines: bool = option(
        "layout", "a basket a line, even if the file looks like a table")
    fill_down: tuple[str, ...] = option(
        "layout", "an empty cell in this column takes the value above it in its basket; can be repeated",
        values.many(values.text), "NAME", default=())

    format: str | None = option(
        "source", "text, csv, tsv, json, parquet, orc, feather, xlsx or any Spark source (default: by the file's name)",
        lambda value: values.text(value).lower(), "NAME")
    table: str | None = option(
        "source", "read this catalog table instead of files", values.text, "NAME")
    read_option: Mapping[str, str] = option(
        "source", "an option for a Spark source, such as JDBC; can be repeated", values.settings, "KEY=VALUE",
        default=())
    sheet: str | None = option(
        "source", "the sheet of a workbook, if several hold data", values.text, "NAME")

    where: str | None = option(
        "filters", "count only the rows that meet this Spark SQL condition", values.text, "SQL", commands=READING)
    exclude_item: tuple[str, ...] = option(
        "filters", "leave this item out; can be repeated", values.many(values.item), "ITEM", default=())
    max_basket_size: int | None = option(
        "filters", "leave out baskets with more items than this, such as those of bots", values.count(), "N")

    time_col: str | None = option(
        "time", "the column that says when each row happened; a time with no zone is UTC", values.text, "NAME")
    time_format: str | None = option(
        "time", "how times that are not year first are written, such as %d/%m/%Y", time.pattern, "FORMAT")
    time_unit: str | None = option(
        "time", "for times that are numbers, counted from 1970: s, ms, us or ns", values.one_of(*time.UNITS), "UNIT")
    since: str | None = option(
        "time", "keep the events from this time on, such as 2026-03-01", time.moment, "TIME")
    until: str | None = option(
        "time", "keep the events before this time", time.moment, "TIME")
    last: str | None = option(
        "time", "keep so long before --until, or else up to the newest event, such as 90d", time.duration, "DURATION")
    session_gap: str | None = option(
        "time", "cut a key's events into baskets wherever more than this passes", time.duration, "DURATION")
    within: str | None = option(
        "time", "two events are a pair only if they are at most this far apart", time.duration, "DURATION")
    ordered: bool = option(
        "time", "the consequent comes strictly after the antecedent", commands=_DIRECTED)
    event_col: str | None = option(
        "time", "the column with each event's kind, for --from and --to", values.text, "NAME", commands=_DIRECTED)
    from_: tuple[str, ...] = option(
        "time", "antecedents are events of this kind; can be repeated", values.many(values.item), "VALUE",
        default=(), commands=_DIRECTED)
    to: tuple[str, ...] = option(
        "time", "consequents are events of this kind; can be repeated", values.many(values.item), "VALUE",
        default=(), commands=_DIRECTED)

    separator: str | None = option(
        "text", "some characters, 'tab' or 'space' (default: found from the file)", values.separator, "TEXT")
    encoding: str = option(
        "text", "such as cp1252 or utf-16 (default: utf-8)", values.encoding, "NAME", default="utf-8")
    quoting: str = option(
        "text", "how a quoted field holds a quote: doubled (default), backslash, or none if no field is quoted",
        values.one_of("doubled", "backslash", "none"), "STYLE", default="doubled")
    no_header: bool = option(
        "text", "the table has no header; its columns are 1, 2, ...")
    skip_lines: int = option(
        "text", "skip the first N lines of each file", values.count(), "N", default=0)
    skip_cols: int = option(
        "text", "the first N cells of each basket line are not items", values.count(), "N", default=0)
    decimal_comma: bool = option(
        "text", "the numbers that --where looks at are written like 1.234,56")
    ignore_case: bool = option(
        "text", "items that differ only by letter case are one, reported case-folded", commands=COUNTING)
    skip_bad_rows: bool = option(
        "text", "leave out broken rows and count them, instead of stopping")

    measures: tuple[str, ...] = option(
        "analysis", f"add columns: all, or some of {','.join(MEASURES)}", values.some_of(*MEASURES), "NAMES",
        default=(), commands=_PAIRS)
    min_confidence: Fraction | None = option(
        "analysis", "keep rules with at least this confidence (pairs: in either direction)", values.share, "SHARE",
        commands=_PAIRS)
    min_lift: Fraction | None = option(
        "analysis", "keep pairs with at least this lift", values.number, "X", commands=_PAIRS)
    containing: tuple[str, ...] = option(
        "analysis", "only what goes with this item; can be repeated", values.many(values.item), "ITEM",
        default=(), commands=_PAIRS)
    per_item: int = option(
        "analysis", "how many partners to list for each item (default: 10)", values.count(limits.TOP), "K",
        default=10, commands=LISTS)
    rank_by: str | tuple[str, ...] = option(
        "analysis", "the measure that ranks partners (default: llr, or confidence with --within or --ordered); "
        "evaluate takes several (default: llr, confidence and cosine)", _rankings, "MEASURE",
        default="llr", commands=LISTS)
    holdout: str | None = option(
        "analysis", "score on the baskets that begin in so long before the newest event, such as 7d", time.duration,
        "DURATION", commands=("evaluate",))
    per_cart: int = option(
        "analysis", "how many items to suggest for each cart (default: 10)", values.count(), "K",
        default=10, commands=("suggest",))
    segment_col: str | None = option(
        "analysis", "mine each value of this column apart, with its own baskets and threshold", values.text, "NAME",
        commands=_PAIRS)
    labels: Any = option(
        "analysis", "a table of ids and names; puts the names beside the items", _table, "FILE", commands=_PAIRS)
    label_col: str | None = option(
        "analysis", "the column of --labels with the names (default: the one after the ids)", values.text, "NAME",
        commands=_PAIRS)
    label_encoding: str | None = option(
        "analysis", "the encoding of --labels (default: utf-8, or --encoding if it is the input)", values.encoding,
        "NAME", commands=_PAIRS)

    items: Any = option(
        "shop", "the catalogue: a table with a row for each item", _table, "FILE")
    item_level: str | None = option(
        "shop", "count this column of the catalogue, such as a category, in place of the item", values.text, "NAME")
    partner_where: str | None = option(
        "shop", "recommend only the catalogue's rows that meet this condition", values.text, "SQL", commands=_DIRECTED)
    different: tuple[str, ...] = option(
        "shop", "a partner must differ from the item in this column of the catalogue; can be repeated",
        values.many(values.text), "NAME", default=(), commands=_DIRECTED)
    same: tuple[str, ...] = option(
        "shop", "a partner must agree with the item in this column of the catalogue; can be repeated",
        values.many(values.text), "NAME", default=(), commands=_DIRECTED)
    exclude_items: Any = option(
        "shop", "leave out the items whose ids are in this file", _table, "FILE")
    items_encoding: str | None = option(
        "shop", "the encoding of --items and --exclude-items (default: utf-8)", values.encoding, "NAME")
    fill: str | None = option(
        "shop", "popular: give every item a list, made up to --per-item with the commonest items",
        values.one_of("popular"), "HOW", commands=LISTS)
    nested: bool = option(
        "shop", "a row for each item, with its partners as an array", commands=LISTS)

    min_baskets: int | None = option(
        "guards", "fail if the input has fewer baskets", values.count(), "N")
    max_pairs: int | None = option(
        "guards", "fail if the result has more rows", values.count(), "N", commands=_PAIRS)

    plan: str = option(
        "tuning", "how stage 2 shuffles: auto (default), merge-counts or route-baskets",
        values.one_of("auto", "merge-counts", "route-baskets"), "PLAN", default="auto")
    bitmap: bool = option(
        "tuning", "prune pairs with a bitmap of hash buckets; implies --plan merge-counts")
    buckets: int | None = option(
        "tuning", "the bitmap's size; implies --bitmap (default: sized from the data)",
        values.count(limits.BUCKETS), "N")
    partitions: int | None = option(
        "tuning", "tasks in each stage (default: from the cores and the data)", values.count(limits.PARTITIONS), "N",
        commands=READING)
    task_memory: int | None = option(
        "tuning", "the data that a task holds at once; it peaks at up to 3 times this (default: 256m, if that fits)",
        values.size, "SIZE", commands=READING)
    # fmt: on

    @classmethod
    def parse(cls, given: Mapping[str, Any], command: str = "mine") -> Self:
        """Where times decide the pairs, `all` and the default ranking mean what does not compare with chance."""
        chosen = cls.parse_values(given, command)
        unfit = AGAINST_CHANCE if cls(**chosen).pairs_need_times else ()
        if chosen.get("measures") == MEASURES:
            chosen["measures"] = tuple(name for name in MEASURES if name not in unfit)
        if command in LISTS:
            asked = cls(**chosen).rankings if "rank_by" in chosen else ()
            for name in (name for name in asked if name in unfit):
                raise misleading(name, "--rank-by")
            if command == "recommend" and len(asked) > 1:
                raise UsageError("recommend takes one --rank-by. To compare several, use evaluate")
            rankings = asked or tuple(name for name in DEFAULT_RANKINGS if name not in unfit)
            chosen["rank_by"] = rankings if command == "evaluate" else rankings[0]
        if command == "evaluate" and not {"time_col", "holdout"} <= chosen.keys():
            raise UsageError(
                "evaluate needs --time-col, the column that says when each row happened, and --holdout, how much of "
                "the newest input to score on, such as 7d"
            )
        options = cls(**chosen)
        options.check()
        return options

    @property
    def rankings(self) -> tuple[str, ...]:
        return (self.rank_by,) if isinstance(self.rank_by, str) else self.rank_by

    @property
    def period(self) -> time.Period:
        """With `last` but no `until`, it is not known before the input is read."""
        return time.Period.of(self.since, self.until, self.last)

    @property
    def pairs_need_times(self) -> bool:
        return bool(self.within or self.ordered)

    @property
    def has_threshold(self) -> bool:
        return bool(self.min_count or self.min_support or self.top)

    @property
    def has_partner_rules(self) -> bool:
        return bool(self.partner_where or self.different or self.same)

    def without_secrets(self, message: str) -> str:
        """A source may repeat its options in an error, in any form."""
        for key, value in dict(self.read_option).items():
            if value and (is_secret(key) or "url" in key.lower()):
                message = message.replace(value, "***")
        return message

    def check(self) -> None:
        self.exclusive("min_count", "min_support")
        self.exclusive("lines", "basket_col", "item_col", "one_hot")
        self.exclusive("one_hot", "item_col", "no_header")
        self.exclusive("skip_cols", "basket_col", "item_col", "one_hot")
        self.exclusive("table", "format")
        check_events(self)
        if (self.bitmap or self.buckets) and self.plan == "route-baskets":
            raise UsageError("--bitmap prunes partial counts, and --plan route-baskets ships baskets; drop one")
        if self.basket_col and not (self.item_col or self.one_hot):
            raise UsageError("--basket-col needs --item-col, the column with the items")
        if self.fill_down and not self.basket_col:
            raise UsageError("--fill-down needs --basket-col, as it fills within a basket")
        if self.item_separator and not self.item_col:
            raise UsageError("--item-separator needs --item-col; for a basket a line, use --separator")
        if self.item_col and self.item_col in (*self.basket_col, self.segment_col):
            raise UsageError("--item-col must differ from --basket-col and --segment-col")
        if self.label_col and self.labels is None:
            raise UsageError("--label-col needs --labels")
        for name in ("item_level", "partner_where", "different", "same"):
            if getattr(self, name) and self.items is None:
                raise UsageError(f"{spelled(name)} needs --items, the catalogue")
        for name in set(self.different) & set(self.same):
            raise UsageError(f"--different and --same both name {excerpt(name)}, so no partner could pass; drop one")


# fmt: off
@dataclass(frozen=True)
class WriteOptions(OptionSet):
    """How to write a result."""

    output_format: str = option(
        "output", "parquet (default), csv or json", values.one_of("parquet", "csv", "json"), "FORMAT",
        default="parquet")
    single_file: bool = option(
        "output", "write one sorted file")
    csv_verbatim: bool = option(
        "output", "do not put an apostrophe before text that a spreadsheet would run as a formula")
    overwrite: bool = option(
        "output", "replace an earlier result, once the new one is complete")
# fmt: on


def as_keywords(message: str) -> str:
    """Name options in a message as the library's callers write them.

    >>> as_keywords("Raise --min-count, or use spark-submit --archives")
    'Raise min_count, or use spark-submit --archives'
    """
    names = {spelled(name): name for name in (*Options.specs(), *WriteOptions.specs())}
    return re.sub(r"--[a-z]+(?:-[a-z]+)*", lambda match: names.get(match[0], match[0]), message)


def require_input(locations: Sequence[str], options: Options) -> None:
    if options.table and locations:
        raise UsageError("give either input paths or --table, not both")
    if not (locations or options.table or (options.format and options.read_option)):
        raise UsageError("name the input: files, folders or globs, or a catalog table with --table")
    if "" in locations:
        raise UsageError("an input path is empty")
