"""The options that several commands share, each declared once.

The command line, job files and the library's keywords are all made from these declarations. An option that belongs to
one command is declared in that command's file, and those for output are in `output`. This package imports nothing
heavy, so that `--help` and errors in options are instant.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any, Self

from freqpairs import limits
from freqpairs.errors import UsageError, excerpt, in_words, is_secret
from freqpairs.measures import MEASURES, OPTIONAL_MEASURES
from freqpairs.options import time, values
from freqpairs.options.base import OptionSet, Scope, option, parse_values, spelled

# The options that name a table about items, which is read beside the input.
LOOKUP_OPTIONS = "labels", "items", "exclude_items"
# The options that say how a file is read, and that --lookup-option can give for such a table.
LOOKUP_READING_OPTIONS = "format", "separator", "encoding", "quoting", "no_header", "skip_lines", "sheet"


class Options(OptionSet):
    """What to read and what to find."""

    # fmt: off

    min_count: int | None = option(
        "threshold", "keep pairs that are in at least N baskets", values.count(), "N", scope=Scope.BASKETS)
    min_support: Fraction | None = option(
        "threshold", "keep pairs that are in at least this share of baskets: 0.01 or 1%", values.support, "SHARE",
        scope=Scope.BASKETS)
    top: int | None = option(
        "threshold", "keep the K commonest pairs (of each segment)", values.count(limits.TOP), "K", scope=Scope.PAIRS)

    basket_col: tuple[str, ...] = option(
        "layout", "the column that says which basket a row belongs to; repeat it for a compound key",
        values.many(values.text), "NAME", default=(), scope=Scope.ROWS)
    item_col: str | None = option(
        "layout", "the column with the item, or with a list of items", values.text, "NAME", scope=Scope.ROWS)
    item_separator: str | None = option(
        "layout", "split the text of --item-col at this", values.text, "TEXT", scope=Scope.ROWS)
    one_hot: bool = option(
        "layout", "a table with a row for each basket and a column for each item", scope=Scope.ROWS)
    lines: bool = option(
        "layout", "a basket a line, even if the file looks like a table", scope=Scope.ROWS)
    fill_down: tuple[str, ...] = option(
        "layout", "an empty cell in this column takes the value above it in its basket or product; can be repeated",
        values.many(values.text), "NAME", default=(), scope=Scope.ROWS)

    format: str | None = option(
        "source", "text, csv, tsv, json, parquet, orc, feather, xlsx or any Spark source (default: by the file's name)",
        lambda value: values.text(value).lower(), "NAME", scope=Scope.ROWS)
    table: str | None = option(
        "source", "read this catalog table instead of files", values.text, "NAME", scope=Scope.ROWS)
    read_option: Mapping[str, str] = option(
        "source", "an option for a Spark source, such as JDBC; can be repeated", values.settings, "KEY=VALUE",
        default=(), scope=Scope.ROWS)
    sheet: str | None = option(
        "source", "the sheet of a workbook, if several hold data", values.text, "NAME", scope=Scope.ROWS)

    where: str | None = option(
        "filters", "count only the rows that meet this Spark SQL condition", values.text, "SQL", scope=Scope.ROWS)
    exclude_item: tuple[str, ...] = option(
        "filters", "leave this item out; can be repeated", values.many(values.item), "ITEM", default=(),
        scope=Scope.BASKETS)
    max_basket_size: int | None = option(
        "filters", "leave out baskets with more items than this, such as those of bots", values.count(), "N",
        scope=Scope.BASKETS)

    time_col: tuple[str, ...] = option(
        "time", "the column that says when each row happened (UTC if it has no zone); give two for a date and a time",
        values.many(values.text), "NAME", default=(), scope=Scope.BASKETS)
    time_format: tuple[str, ...] = option(
        "time", "how times that are not year first are written, such as %d/%m/%Y; if repeated, the first that fits",
        values.many(time.pattern), "FORMAT", default=(), scope=Scope.BASKETS)
    time_unit: str | None = option(
        "time", "for times that are numbers, counted from 1970: s, ms, us or ns", values.one_of(*time.UNITS), "UNIT",
        scope=Scope.BASKETS)
    since: str | None = option(
        "time", "keep the events from this time on, such as 2026-03-01", time.moment, "TIME", scope=Scope.BASKETS)
    until: str | None = option(
        "time", "keep the events before this time", time.moment, "TIME", scope=Scope.BASKETS)
    last: str | None = option(
        "time", "keep the period of this length that ends at --until or the newest event, such as 90d",
        time.duration, "DURATION", scope=Scope.BASKETS)
    session_gap: str | None = option(
        "time", "start a new basket wherever a key's events are further apart than this", time.duration, "DURATION",
        scope=Scope.BASKETS)
    within: str | None = option(
        "time", "two events are a pair only if they are at most this far apart", time.duration, "DURATION",
        scope=Scope.BASKETS)
    ordered: bool = option(
        "time", "the consequent comes strictly after the antecedent", scope=Scope.RULES)
    event_col: str | None = option(
        "time", "the column with each event's kind, for --from and --to", values.text, "NAME", scope=Scope.RULES)
    from_: tuple[str, ...] = option(
        "time", "antecedents are events of this kind; can be repeated", values.many(values.item), "VALUE",
        default=(), scope=Scope.RULES)
    to: tuple[str, ...] = option(
        "time", "consequents are events of this kind; can be repeated", values.many(values.item), "VALUE",
        default=(), scope=Scope.RULES)

    separator: str | None = option(
        "text", "some characters, 'tab' or 'space' (default: found from the file)", values.separator, "TEXT",
        scope=Scope.ROWS)
    encoding: str = option(
        "text", "such as cp1252 or utf-16 (default: utf-8)", values.encoding, "NAME", default="utf-8", scope=Scope.ROWS)
    quoting: str = option(
        "text", "how a quoted field holds a quote: doubled (default), backslash, or none if no field is quoted",
        values.one_of("doubled", "backslash", "none"), "STYLE", default="doubled", scope=Scope.ROWS)
    no_header: bool = option(
        "text", "the table has no header; its columns are 1, 2, ...", scope=Scope.ROWS)
    skip_lines: int = option(
        "text", "skip the first N lines of each file", values.count(), "N", default=0, scope=Scope.ROWS)
    skip_cols: int = option(
        "text", "the first N cells of each basket line are not items", values.count(), "N", default=0, scope=Scope.ROWS)
    decimal_comma: bool = option(
        "text", "the numbers that --where and --value-col look at are written like 1.234,56", scope=Scope.ROWS)
    ignore_case: bool = option(
        "text", "items that differ only by letter case are one, reported case-folded", scope=Scope.BASKETS)
    skip_bad_rows: bool = option(
        "text", "leave out broken rows and count them, instead of stopping", scope=Scope.ROWS)

    measures: tuple[str, ...] = option(
        "analysis", f"add columns: all, or some of {','.join(OPTIONAL_MEASURES)}",
        values.some_of(*OPTIONAL_MEASURES), "NAMES", default=(), scope=Scope.PAIRS)
    min_confidence: Fraction | None = option(
        "analysis", "keep rules with at least this confidence (pairs: in either direction)", values.share, "SHARE",
        scope=Scope.PAIRS)
    min_lift: Fraction | None = option(
        "analysis", "keep pairs with at least this lift", values.number, "X", scope=Scope.PAIRS)
    significant: Fraction | None = option(
        "analysis", "keep pairs that are more than chance, with at most this risk that any is not, such as 5%",
        values.share, "SHARE", scope=Scope.PAIRS)
    value_col: tuple[str, ...] = option(
        "analysis", "the column with each row's value, such as its revenue; given twice, the two are multiplied",
        values.many(values.text), "NAME", default=(), scope=Scope.PAIRS)
    containing: tuple[str, ...] = option(
        "analysis", "only what goes with this item; can be repeated", values.many(values.item), "ITEM",
        default=(), scope=Scope.PAIRS)
    segment_col: str | None = option(
        "analysis", "mine each value of this column separately, with its own baskets and threshold",
        values.text, "NAME",
        scope=Scope.PAIRS)
    labels: str | None = option(
        "analysis", "a table of ids and names; puts the names beside the items", values.text, "FILE", scope=Scope.PAIRS)
    label_col: str | None = option(
        "analysis", "the column of --labels with the names (default: the one after the ids)", values.text, "NAME",
        scope=Scope.PAIRS)
    label_encoding: str | None = option(
        "analysis", "the encoding of --labels (default: utf-8, or --encoding if it is the input)", values.encoding,
        "NAME", scope=Scope.PAIRS)

    items: str | None = option(
        "shop", "the catalogue: a table with a row for each item", values.text, "FILE", scope=Scope.BASKETS)
    item_level: str | None = option(
        "shop", "count this column of the catalogue, such as a category, in place of the item", values.text, "NAME",
        scope=Scope.BASKETS)
    partner_where: str | None = option(
        "shop", "recommend only the catalogue's rows that meet this condition", values.text, "SQL", scope=Scope.RULES)
    different: tuple[str, ...] = option(
        "shop", "a partner must differ from the item in this column of the catalogue; can be repeated",
        values.many(values.text), "NAME", default=(), scope=Scope.RULES)
    same: tuple[str, ...] = option(
        "shop", "a partner must agree with the item in this column of the catalogue; can be repeated",
        values.many(values.text), "NAME", default=(), scope=Scope.RULES)
    exclude_items: str | None = option(
        "shop", "leave out the items whose ids are in this file", values.text, "FILE", scope=Scope.BASKETS)
    items_encoding: str | None = option(
        "shop", "the encoding of --items and --exclude-items (default: utf-8)", values.encoding, "NAME",
        scope=Scope.BASKETS)
    lookup_option: tuple[str, ...] = option(
        "shop", "how to read --labels, --items or --exclude-items, such as items.sheet=Products; can be repeated",
        values.many(values.text), "TABLE.OPTION=VALUE", default=(), scope=Scope.BASKETS)

    min_baskets: int | None = option(
        "guards", "fail if the input has fewer baskets", values.count(), "N", scope=Scope.BASKETS)
    min_pairs: int | None = option(
        "guards", "fail if fewer rows come from pairs; those of --fill do not count", values.count(), "N",
        scope=Scope.PAIRS)
    max_pairs: int | None = option(
        "guards", "fail if the result has more rows", values.count(), "N", scope=Scope.PAIRS)

    plan: str = option(
        "tuning", "how the pass that counts pairs shuffles its data: auto (default), merge-counts or route-baskets",
        values.one_of("auto", "merge-counts", "route-baskets"), "PLAN", default="auto", scope=Scope.BASKETS)
    bitmap: bool = option(
        "tuning", "prune pairs with a bitmap of hash buckets; implies --plan merge-counts", scope=Scope.BASKETS)
    buckets: int | None = option(
        "tuning", "the bitmap's size; implies --bitmap (default: sized from the data)",
        values.count(limits.BUCKETS), "N", scope=Scope.BASKETS)
    partitions: int | None = option(
        "tuning", "tasks in each stage (default: from the cores and the data)", values.count(limits.PARTITIONS), "N",
        scope=Scope.ROWS)
    task_memory: int | None = option(
        "tuning", "the data that a task holds at once; it peaks at up to 3 times this (default: 256m, if that fits)",
        values.size, "SIZE", scope=Scope.ROWS)
    # fmt: on

    @property
    def period(self) -> time.Period:
        """With `last` but no `until`, the period is not known before the input is read, and this one is open."""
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

    def lookup_settings(self, table: str) -> dict[str, Any]:
        """The options that --lookup-option gives for one of the LOOKUP_OPTIONS, by their field names."""
        allowed = (*LOOKUP_READING_OPTIONS, "item_col")
        settings: dict[str, Any] = {}
        for setting in self.lookup_option:
            key, equals, value = setting.partition("=")
            its_table, _, name = key.replace("-", "_").partition(".")
            if not equals or its_table not in LOOKUP_OPTIONS or name not in allowed:
                raise UsageError(
                    f"--lookup-option must be TABLE.OPTION=VALUE, but got {excerpt(key)}. The tables are "
                    f"{_without_dashes(LOOKUP_OPTIONS)}, and the options are {_without_dashes(allowed)}"
                )
            if its_table != table:
                continue
            if name == "no_header":
                settings[name] = {"true": True, "false": False}.get(value.lower(), value)
            else:
                settings[name] = value
        return parse_values(settings, self.specs()) if settings else {}

    def without_secrets(self, message: str) -> str:
        """Hide the credentials of `--read-option`, which a source may repeat in an error, in any form."""
        for key, value in dict(self.read_option).items():
            if value and (is_secret(key) or "url" in key.lower()):
                message = message.replace(value, "***")
        return message

    @property
    def added_measures(self) -> tuple[str, ...]:
        """The measures that the result has beside its usual ones."""
        return ("pair_value", *self.measures) if self.value_col else self.measures

    def objection_to(self, name: str) -> str | None:
        """Why a measure has no meaning with these options, as the end of a sentence. It is None if it has one."""
        measure = MEASURES[name]
        if measure.against_chance and self.pairs_need_times:
            return (
                "compares with chance, and would mislead with --within or --ordered, as two items of one basket may "
                "not be a pair. Use confidence, cosine, jaccard or kulczynski"
            )
        if measure.needs_whole_baskets and (self.pairs_need_times or self.event_col):
            return "needs whole baskets, so it cannot be used with --within, --ordered or --event-col. Use confidence"
        if measure.needs_values and not self.value_col:
            return "needs --value-col, the column with each row's value"
        return None

    def suits(self, measure: str) -> bool:
        return self.objection_to(measure) is None

    def require_suitable(self, measure: str, asked_by: str) -> None:
        if objection := self.objection_to(measure):
            raise UsageError(f"{asked_by} asks for {excerpt(measure)}, which {objection}")

    def with_defaults(self) -> Self:
        """`--measures all` means all those that suit the other options."""
        if self.measures == OPTIONAL_MEASURES:
            return replace(self, measures=tuple(filter(self.suits, OPTIONAL_MEASURES)))
        return self

    def recorded(self) -> dict[str, Any]:
        """Nearly every run has one column and one format of times, and each is then recorded as text."""
        recorded = super().recorded()
        for name in ("time_col", "time_format"):
            if len(recorded.get(name, ())) == 1:
                [recorded[name]] = recorded[name]
        return recorded

    def check(self) -> None:
        self.exclusive("min_count", "min_support")
        self.exclusive("lines", "basket_col", "item_col", "one_hot")
        self.exclusive("one_hot", "item_col", "no_header")
        self.exclusive("skip_cols", "basket_col", "item_col", "one_hot")
        self.exclusive("table", "format")
        self._check_events()
        self._check_measures()
        if (self.bitmap or self.buckets) and self.plan == "route-baskets":
            raise UsageError("--bitmap prunes partial counts, and --plan route-baskets ships baskets; drop one")
        if self.basket_col and not (self.item_col or self.one_hot):
            raise UsageError("--basket-col needs --item-col, the column with the items")
        if self.fill_down and not (self.basket_col or self.items):
            raise UsageError("--fill-down needs --basket-col or --items, as it fills within a basket or a product")
        if self.item_separator and not self.item_col:
            raise UsageError("--item-separator needs --item-col; for a basket a line, use --separator")
        if self.item_col and self.item_col in (*self.basket_col, self.segment_col):
            raise UsageError("--item-col must differ from --basket-col and --segment-col")
        self.needs("labels", "label_col")
        for table in LOOKUP_OPTIONS:
            if self.lookup_settings(table) and not getattr(self, table):
                raise UsageError(f"--lookup-option needs {spelled(table)}, the table that it is for")
        for name in ("item_level", "partner_where", "different", "same"):
            if getattr(self, name) and not self.items:
                raise UsageError(f"{spelled(name)} needs --items, the catalogue")
        if in_both := set(self.different) & set(self.same):
            raise UsageError(
                f"--different and --same both name {excerpt(min(in_both))}, so no partner could pass; drop one"
            )

    def _check_events(self) -> None:
        self.exclusive("time_format", "time_unit")
        self.exclusive("since", "last")
        self.exclusive("lines", "time_col")
        self.needs("time_col", "time_format", "time_unit", "since", "until", "last", "session_gap", "within", "ordered")
        # Sessions need no key, and nor does a nested log. Whether a name with a dot is one shows only in the input.
        if not (self.session_gap or "." in (self.item_col or "")):
            self.needs("basket_col", "within", "ordered", "event_col")
        if len(self.time_col) > 2:
            raise UsageError("give --time-col once, or twice for a date and a time of day")
        for format in self.time_format:
            if len(self.time_col) < 2 and not time.date_and_time_parts(format)[0]:
                raise UsageError(
                    f"--time-format {excerpt(format)} must have a year, such as '%d/%m/%Y %H:%M'. If the date is in "
                    "another column, give --time-col twice: for the date, and then for the time of day"
                )
        self.needs("event_col", "from_", "to")
        self.needs("from_", "event_col")
        self.needs("to", "event_col")
        if self.item_col and self.item_col in (*self.time_col, self.event_col):
            raise UsageError("--item-col must differ from --time-col and --event-col")
        if self.period.since >= self.period.until:
            start = f"--last {self.last}" if self.last else f"--since {self.since}"
            raise UsageError(f"there is no time in {start} and before --until {self.until}")

    def _check_measures(self) -> None:
        for whole_only in ("value_col", "significant"):
            self.exclusive(whole_only, "within", "ordered", "event_col")
        if self.significant == 0:
            raise UsageError("--significant must be above 0, such as 5%")
        if len(self.value_col) > 2:
            raise UsageError("give --value-col once, or twice for a quantity and a price")
        if self.value_col and (self.item_separator or not self.item_col):
            raise UsageError("--value-col needs an item a row, with --basket-col and --item-col")
        if self.min_lift is not None:
            self.require_suitable("lift", "--min-lift")
        for name in self.measures:
            self.require_suitable(name, "--measures")

    def require_input(self, locations: tuple[str, ...]) -> None:
        """Refuse a run that names no input, or names it in two ways."""
        if self.table and locations:
            raise UsageError("give either input paths or --table, not both")
        if not (locations or self.table or (self.format and self.read_option)):
            raise UsageError("name the input: files, folders or globs, or a catalog table with --table")
        if "" in locations:
            raise UsageError("an input path is empty")


def _without_dashes(names: Sequence[str]) -> str:
    return in_words([spelled(name).removeprefix("--") for name in names])
