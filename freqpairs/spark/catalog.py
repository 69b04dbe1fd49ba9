"""Catalog tables by name, through public calls alone."""

import re
from collections.abc import Mapping

from pyspark.sql import DataFrame, SparkSession

from freqpairs.errors import UsageError, excerpt, redact
from freqpairs.io.columns import quoted

_PART = r"\s*(`(?:[^`]|``)+`|\w+)\s*"
_TRAVEL = {"versionasof": "VERSION", "timestampasof": "TIMESTAMP"}


def read_table(session: SparkSession, name: str, options: Mapping[str, str]) -> DataFrame:
    """Time travel goes by SQL, as Spark 3 would pass over those options and read an Iceberg table as it is now."""
    if not _TRAVEL.keys() & map(str.lower, options):
        return session.read.options(**options).table(name)
    if len(options) > 1:
        raise UsageError("with --table, the --read-option for a version or a time must be the only one")
    [(key, value)] = options.items()
    kind = _TRAVEL[key.lower()]
    point = value if kind == "VERSION" and value.isdecimal() else sql_text(value)
    return session.sql(f"SELECT * FROM {quoted_name(name_parts(name))} {kind} AS OF {point}")


def described(session: SparkSession, name: str) -> dict[str, str]:
    """Such as its `Provider` and `Location`."""
    rows = [row[:2] for row in session.sql(f"DESCRIBE TABLE EXTENDED {quoted_name(name_parts(name))}").collect()]
    details = next((at for at, (key, _) in enumerate(rows) if key == "# Detailed Table Information"), len(rows))
    return dict(rows[details:])


def name_parts(name: str) -> list[str]:
    """
    >>> name_parts("shop.`a.b`.Pairs")
    ['shop', 'a.b', 'Pairs']
    """
    if not re.fullmatch(rf"{_PART}(\.{_PART})*", name):
        raise UsageError(
            f"{excerpt(redact(name))} is no name of a table. Put `backticks` around a part with other signs"
        )
    return [part[1:-1].replace("``", "`") if part[0] == "`" else part for part in re.findall(_PART, name)]


def quoted_name(parts: list[str]) -> str:
    return ".".join(map(quoted, parts))


def sql_text(text: str) -> str:
    """A dollar sign is escaped too, because Spark would expand ${...} even inside a string."""
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'").replace("$", "\\u0024") + "'"
