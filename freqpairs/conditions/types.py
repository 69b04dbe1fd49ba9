"""Spark's types as Arrow's, and the type that Spark gives to a mix of them."""

import re
from collections.abc import Sequence

import pyarrow as pa

from freqpairs.conditions.tree import UnsupportedSql

NULL = pa.null()
BOOLEAN = pa.bool_()
STRING = pa.string()
BINARY = pa.binary()
INT = pa.int32()
LONG = pa.int64()
FLOAT = pa.float32()
DOUBLE = pa.float64()
DATE = pa.date32()
LOCAL_TIME = pa.timestamp("us")
INSTANT = pa.timestamp("us", "UTC")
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
# Spark casts an integer of so many bits to a decimal of so many digits.
_DIGITS = {8: 3, 16: 5, 32: 10, 64: 20}


def type_named(name: str) -> pa.DataType | None:
    """Return the type with this name in SQL, or None if it is not supported here."""
    if decimal := re.fullmatch(r"DECIMAL(?:\((\d+)(?:, (\d+))?\))?", name.upper()):
        precision, scale = int(decimal[1] or 10), int(decimal[2] or 0)
        return pa.decimal128(precision, scale) if max(scale, 1) <= precision <= MOST_DIGITS else None
    return _NAMED.get(name.upper())


def sql_name(data_type: pa.DataType) -> str:
    if pa.types.is_decimal(data_type):
        return f"DECIMAL({data_type.precision}, {data_type.scale})"
    return next((name for name, each in _NAMED.items() if each == data_type), str(data_type))


def as_spark_reads(data_type: pa.DataType) -> pa.DataType:
    """Return the type that a column has in Spark, which has fewer types than Arrow."""
    if pa.types.is_dictionary(data_type):
        return as_spark_reads(data_type.value_type)
    if pa.types.is_timestamp(data_type):
        return INSTANT if data_type.tz else LOCAL_TIME
    if pa.types.is_decimal(data_type) and data_type.precision <= MOST_DIGITS:
        return pa.decimal128(data_type.precision, data_type.scale)
    return _READ_AS.get(data_type, data_type)


def is_exact(data_type: pa.DataType | None) -> bool:
    return data_type is not None and bool(pa.types.is_signed_integer(data_type) or pa.types.is_decimal128(data_type))


def is_number(data_type: pa.DataType | None) -> bool:
    return is_exact(data_type) or data_type in (FLOAT, DOUBLE)


def as_decimal(data_type: pa.DataType) -> pa.DataType:
    return data_type if pa.types.is_decimal(data_type) else pa.decimal128(_DIGITS[data_type.bit_width], 0)


def digits_for(types: Sequence[pa.DataType]) -> tuple[int, int]:
    """Return the digits before and after the point that hold all of these exact types."""
    decimals = [as_decimal(data_type) for data_type in set(types)]
    return max(data_type.precision - data_type.scale for data_type in decimals), max(
        data_type.scale for data_type in decimals
    )


def common_type(types: Sequence[pa.DataType]) -> pa.DataType:
    """Return the type that Spark casts all of these to, or raise `UnsupportedSql` if that is not certain."""
    distinct = set(types) - {NULL}
    if STRING in distinct and len(distinct) > 1:
        other = common_type([*distinct - {STRING}])
        # With more than two types, the result depends on their order.
        if len(distinct) == 2 and (is_number(other) or other in (BOOLEAN, *TIMES)):
            if not is_number(other):
                return other
            return LONG if pa.types.is_integer(other) else DOUBLE
    elif len(distinct) <= 1:
        only = next(iter(distinct), NULL)
        if only in (NULL, *_NAMED.values()) or is_number(only):
            return only
    elif distinct <= set(TIMES):
        return max(distinct, key=TIMES.index)
    elif all(map(pa.types.is_signed_integer, distinct)):
        return max(distinct, key=lambda data_type: data_type.bit_width)
    elif all(map(is_exact, distinct)):
        whole, scale = digits_for([*distinct])
        if whole + scale <= MOST_DIGITS:  # Beyond that, Spark's versions differ.
            return pa.decimal128(whole + scale, scale)
    elif all(map(is_number, distinct)):
        return DOUBLE
    raise UnsupportedSql(f"values of type {' and '.join(sorted(map(sql_name, distinct)))}")
