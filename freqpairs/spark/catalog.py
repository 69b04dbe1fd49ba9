"""Catalog tables by name, through public calls alone."""

import itertools
import re
from collections.abc import Mapping

from pyspark.sql import DataFrame, SparkSession

from freqpairs.errors import UsageError, excerpt, redact
from freqpairs.io.columns import quoted

# One part of a dotted name is a word, or anything between backticks.
_PART = r"\s*(`(?:[^`]|``)+`|\w+)\s*"
_TIME_TRAVEL = {"versionasof": "VERSION", "timestampasof": "TIMESTAMP"}


def read_table(session: SparkSession, name: str, options: Mapping[str, str]) -> DataFrame:
    """Read a table, as it is now or as it was at the version or the time that an option names."""
    if not any(key.lower() in _TIME_TRAVEL for key in options):
        return session.read.options(**options).table(name)
    if len(options) > 1:
        raise UsageError("with --table, the --read-option for a version or a time must be the only one")
    [(key, value)] = options.items()
    clause = _TIME_TRAVEL[key.lower()]
    point = value if clause == "VERSION" and value.isdecimal() else sql_text(value)
    # This goes by SQL, as Spark 3 would pass over those options and read an Iceberg table as it is now.
    return session.sql(f"SELECT * FROM {quoted_name(name_parts(name))} {clause} AS OF {point}")


def described(session: SparkSession, name: str) -> dict[str, str]:
    """The details of a table, such as its `Provider` and `Location`."""
    rows = [row[:2] for row in session.sql(f"DESCRIBE TABLE EXTENDED {quoted_name(name_parts(name))}").collect()]
    # The rows before this heading describe the columns.
    return dict(itertools.dropwhile(lambda row: row[0] != "# Detailed Table Information", rows))


def name_parts(name: str) -> list[str]:
    """Split the name of a table at its dots, and remove the quotes.

    >>> name_parts("shop.`a.b`.Pairs")
    ['shop', 'a.b', 'Pairs']
    """
    if not re.fullmatch(rf"{_PART}(\.{_PART})*", name):
        raise UsageError(
            f"{excerpt(redact(name))} is not a table's name. Put `backticks` around a part that has special characters"
        )
    return [part[1:-1].replace("``", "`") if part[0] == "`" else part for part in re.findall(_PART, name)]


def quoted_name(parts: list[str]) -> str:
    return ".".join(map(quoted, parts))


def sql_text(text: str) -> str:
    """Quote text for SQL. A dollar sign is escaped too, as Spark would expand ${...} even inside a string."""
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'").replace("$", "\\u0024") + "'"
