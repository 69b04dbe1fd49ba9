# This file is written by write_signatures.py, from the commands and their options.
import datetime
from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Any, TypedDict, Unpack

from freqpairs.api import load as load
from freqpairs.api import results
from freqpairs.api.arguments import Path
from freqpairs.io.source import Source

class _ForRows(TypedDict, total=False):
    basket_col: str | int | Iterable[str | int] | None
    item_col: str | int | None
    item_separator: str | None
    one_hot: bool
    lines: bool
    fill_down: str | int | Iterable[str | int] | None
    format: str | int | None
    table: str | int | None
    read_option: str | Mapping[str, Any] | Iterable[str | Mapping[str, Any]] | None
    sheet: str | int | None
    where: str | None
    separator: str | None
    encoding: str | int | None
    quoting: str | None
    no_header: bool
    skip_lines: int | None
    skip_cols: int | None
    decimal_comma: bool
    skip_bad_rows: bool
    partitions: int | None
    task_memory: int | str | None

class _ForBaskets(_ForRows, total=False):
    min_count: int | None
    min_support: float | str | Fraction | None
    exclude_item: Any
    max_basket_size: int | None
    time_col: str | int | Iterable[str | int] | None
    time_format: str | Iterable[str] | None
    time_unit: str | None
    since: str | datetime.date | None
    until: str | datetime.date | None
    last: str | datetime.timedelta | None
    session_gap: str | datetime.timedelta | None
    within: str | datetime.timedelta | None
    ignore_case: bool
    items: Any
    item_level: str | int | None
    exclude_items: Any
    items_encoding: str | int | None
    lookup_option: str | Iterable[str] | None
    min_baskets: int | None
    plan: str | None
    bitmap: bool
    buckets: int | None

class _ForPairs(_ForBaskets, total=False):
    top: int | None
    measures: str | Iterable[str] | None
    min_confidence: float | str | Fraction | None
    min_lift: float | str | Fraction | None
    significant: float | str | Fraction | None
    value_col: str | int | Iterable[str | int] | None
    containing: Any
    segment_col: str | int | None
    labels: Any
    label_col: str | int | None
    label_encoding: str | int | None
    min_pairs: int | None
    max_pairs: int | None

class _ForRules(_ForPairs, total=False):
    ordered: bool
    event_col: str | int | None
    from_: Any
    to: Any
    partner_where: str | None
    different: str | int | Iterable[str | int] | None
    same: str | int | Iterable[str | int] | None

class _RecommendKeywords(_ForRules, total=False):
    per_item: int | None
    trend: str | datetime.timedelta | None
    fill: str | None
    nested: bool
    rank_by: str | None

class _EvaluateKeywords(_ForRules, total=False):
    per_item: int | None
    trend: str | datetime.timedelta | None
    fill: str | None
    nested: bool
    rank_by: str | Iterable[str] | None
    holdout: str | datetime.timedelta | float | Fraction | None

class _CompareKeywords(_ForPairs, total=False):
    split_at: str | datetime.date | None
    focus: Any

def read(spark: Any, *paths: Path | Iterable[Path], **options: Unpack[_ForRules]) -> Source: ...
def mine(data: Any, **options: Unpack[_ForPairs]) -> results.PairsResult: ...
def rules(data: Any, **options: Unpack[_ForRules]) -> results.RulesResult: ...
def recommend(data: Any, **options: Unpack[_RecommendKeywords]) -> results.RecommendResult: ...
def evaluate(data: Any, **options: Unpack[_EvaluateKeywords]) -> results.EvaluateResult: ...
def compare(data: Any, **options: Unpack[_CompareKeywords]) -> results.PairsResult: ...
def profile(data: Any, **options: Unpack[_ForBaskets]) -> results.ProfileResult: ...
