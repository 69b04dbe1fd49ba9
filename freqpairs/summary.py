"""What a run did: `result.summary`, and `_summary.json` beside the output. docs/output.md explains each field."""

import datetime
import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields, replace
from types import UnionType
from typing import Any, NoReturn, Self, get_args, get_origin

from freqpairs.errors import UsageError

FILE_NAME = "_summary.json"
FORMAT_VERSION = 1
_OUTPUT_TYPES = {"format": str, "files": list[str], "checksums": dict[str, dict[str, int]] | None}
_REMEDY = "Restore the result from a copy, or write it again to a new folder"


@dataclass(frozen=True, kw_only=True)
class Summary:
    format_version: int = FORMAT_VERSION
    command: str
    baskets: int
    min_count: int
    items: int
    frequent_items: int
    pairs: int
    segments: int | None
    period: dict[str, str | None] | None = None
    holdout: dict[str, Any] | None = None
    sides: dict[str, int] | None = None
    left_out: dict[str, int]
    notices: list[str]
    plan: str
    plan_details: dict[str, int]
    bitmap: dict[str, int] | None
    seconds: dict[str, float]
    input: dict[str, Any]
    labels: dict[str, str] | None = None
    catalogue: dict[str, Any] | None = None
    columns: dict[str, str] | None = None  # their types, which CSV and JSON do not keep
    options: dict[str, Any]
    backend: str = "spark"  # the first release ran nowhere else, and did not say
    application_id: str
    finished_at: str
    output: dict[str, Any] | None = None

    def with_columns(self, schema: Iterable[Any]) -> Self:
        return replace(self, columns={field.name: str(field.type) for field in schema})

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=2, allow_nan=False) + "\n"


def now() -> str:
    return datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")


def read_summary(text: str | bytes) -> Summary:
    """Parse the contents of a `_summary.json`."""
    try:
        stored = json.loads(text, parse_constant=_refuse_constant)
        if stored["format_version"] > FORMAT_VERSION:
            raise UsageError(f"the summary has format {stored['format_version']}, from a newer freqpairs. Upgrade")
        summary = Summary(**{each.name: stored[each.name] for each in fields(Summary) if each.name in stored})
    except (ValueError, KeyError, TypeError, RecursionError):
        raise UsageError(f"this is not a freqpairs summary, or it is damaged. {_REMEDY}") from None
    checked = [(each.name, getattr(summary, each.name), each.type) for each in fields(Summary)]
    if isinstance(summary.output, dict):
        checked += [
            (f"output.{name}", summary.output.get(name), annotation) for name, annotation in _OUTPUT_TYPES.items()
        ]
    for name, value, annotation in checked:
        if not _has_type(value, annotation):
            raise UsageError(f"the summary is damaged: its {name} is not what freqpairs writes. {_REMEDY}")
    if summary.output and not _lists_each_part_once(summary.output):
        raise UsageError(f"the summary is damaged: it does not list each part once. {_REMEDY}")
    return summary


def _lists_each_part_once(output: dict[str, Any]) -> bool:
    files = set(output["files"])
    return len(files) == len(output["files"]) and files.issuperset(output.get("checksums") or ())


def _has_type(value: Any, annotation: Any) -> bool:
    """Whether a value from JSON fits an annotation.

    >>> _has_type({"a": [1]}, dict[str, list[float]] | None), _has_type(["1"], list[int])
    (True, False)
    """
    origin, arguments = get_origin(annotation), get_args(annotation)
    if isinstance(annotation, UnionType):
        return any(_has_type(value, each) for each in arguments)
    if origin is list:
        return isinstance(value, list) and all(_has_type(each, arguments[0]) for each in value)
    if origin is dict:
        return isinstance(value, dict) and all(_has_type(each, arguments[1]) for each in value.values())
    if annotation is float:
        return isinstance(value, int | float)
    return annotation is Any or isinstance(value, annotation)


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")
