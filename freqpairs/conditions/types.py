"""Spark's types as Arrow's, and the type that Spark gives to a mix of them."""

import re
from collections.abc import Sequence

import pyarrow as pa

from freqpairs.conditions.tree import UnsupportedSql

NULL, BOOLEAN, STRING, BINARY = pa.null(), pa.bool_(), pa.string(), pa.binary()
INT, LONG, FLOAT, DOUBLE = pa.int32(), pa.int64(), pa.float32(), pa.float64()
DATE, LOCAL_TIME, INSTANT = pa.date32(), pa.timestamp("us"), pa.timestamp("us", "UTC")
TIMES = DATE, LOCAL_TIME, INSTANT  # Each widens to the next.
MOST_DIGITS = 38

_NAMED = {
    "BOOLEAN": BOOLEAN,
    "STRING": STRING,
    "BINARY": BINARY,
    "FLOAT": FLOAT,
    "DOUBLE": DOUBLE,
    "TINYINT": pa.int8(),
    "SMALLINT": pa.int16(),
    "INT": INT,
    "BIGINT": LONG,
    "DATE": DATE,
    "TIMESTAMP": INSTANT,
    "TIMESTAMP_NTZ": LOCAL_TIME,
}
_READ_AS = {
    pa.uint8(): pa.int16(),
    pa.uint16(): INT,
    pa.uint32(): LONG,
    pa.uint64(): pa.decimal128(20, 0),
    pa.large_string(): STRING,
    pa.string_view(): STRING,
    pa.large_binary(): BINARY,
    pa.binary_view(): BINARY,
    pa.date64(): DATE,
}
_DIGITS = {8: 3, 16: 5, 32: 10, 64: 20}


def type_named(name: str) -> pa.DataType | None:
    if decimal := re.fullmatch(r"DECIMAL(?:\((\d+)(?:, (\d+))?\))?", name.upper()):
        precision, scale = int(decimal[1] or 10), int(decimal[2] or 0)
        return pa.decimal128(precision, scale) if max(scale, 1) <= precision <= MOST_DIGITS else None
    return _NAMED.get(name.upper())


def sql_name(kind: pa.DataType) -> str:
    if pa.types.is_decimal(kind):
        return f"DECIMAL({kind.precision}, {kind.scale})"
    return next((name for name, each in _NAMED.items() if each == kind), str(kind))


def as_spark_reads(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_dictionary(kind):
        return as_spark_reads(kind.value_type)
    if pa.types.is_timestamp(kind):
        return INSTANT if kind.tz else LOCAL_TIME
    if pa.types.is_decimal(kind) and kind.precision <= MOST_DIGITS:
        return pa.decimal128(kind.precision, kind.scale)
    return _READ_AS.get(kind, kind)


def is_exact(kind: pa.DataType | None) -> bool:
    return kind is not None and bool(pa.types.is_signed_integer(kind) or pa.types.is_decimal128(kind))


def is_number(kind: pa.DataType | None) -> bool:
    return is_exact(kind) or kind in (FLOAT, DOUBLE)


def as_decimal(kind: pa.DataType) -> pa.DataType:
    return kind if pa.types.is_decimal(kind) else pa.decimal128(_DIGITS[kind.bit_width], 0)


def digits_for(types: Sequence[pa.DataType]) -> tuple[int, int]:
    """The digits before and after the point that hold all of these exact types."""
    decimals = [as_decimal(kind) for kind in set(types)]
    return max(kind.precision - kind.scale for kind in decimals), max(kind.scale for kind in decimals)


def common_type(types: Sequence[pa.DataType]) -> pa.DataType:
    kinds = set(types) - {NULL}
    if STRING in kinds and len(kinds) > 1:
        other = common_type([*kinds - {STRING}])
        # With more than two types, the result depends on their order.
        if len(kinds) == 2 and (is_number(other) or other in TIMES):
            return other if other in TIMES else LONG if pa.types.is_integer(other) else DOUBLE
    elif len(kinds) <= 1:
        if (only := next(iter(kinds), NULL)) in (NULL, *_NAMED.values()) or is_number(only):
            return only
    elif kinds <= set(TIMES):
        return max(kinds, key=TIMES.index)
    elif all(map(pa.types.is_signed_integer, kinds)):
        return max(kinds, key=lambda kind: kind.bit_width)
    elif all(map(is_exact, kinds)):
        whole, scale = digits_for([*kinds])
        if whole + scale <= MOST_DIGITS:  # Beyond that, Spark's versions differ.
            return pa.decimal128(whole + scale, scale)
    elif all(map(is_number, kinds)):
        return DOUBLE
    raise UnsupportedSql(f"values of type {' and '.join(sorted(map(sql_name, kinds)))}")
