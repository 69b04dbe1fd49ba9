"""Spark's casts on arrays. A value that cannot be cast becomes null."""

import re
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from freqpairs.arrays.number_text import NUMBER
from freqpairs.conditions import time_text
from freqpairs.conditions.arrays import Kernel, each_distinct, only_where
from freqpairs.conditions.numbers import fit, rounded, to_integer
from freqpairs.conditions.texts import CONTROLS
from freqpairs.conditions.times import change_type
from freqpairs.conditions.tree import UnsupportedSql
from freqpairs.conditions.types import (
    BINARY,
    BOOLEAN,
    DATE,
    DOUBLE,
    FLOAT,
    LONG,
    NULL,
    STRING,
    TIMES,
    as_decimal,
    is_number,
    sql_name,
)

_TRUTHS = dict.fromkeys(["t", "true", "y", "yes", "1"], True) | dict.fromkeys(["f", "false", "n", "no", "0"], False)
_FLOAT_WORDS = {word: float(word) for word in ("inf", "+inf", "-inf", "infinity", "+infinity", "-infinity", "nan")}


def cast_kernel(source: pa.DataType, target: pa.DataType) -> Kernel:
    """Choose the function that casts arrays between these types, or raise `UnsupportedSql`."""
    is_integer = pa.types.is_integer(target)
    is_decimal = pa.types.is_decimal(target)
    if source == NULL:
        return partial(_nulls, data_type=target)
    if source in TIMES and target in TIMES:
        return partial(change_type, data_type=target)
    if source == STRING and target in TIMES:
        return partial(time_text.read_standard, data_type=target)
    if source == STRING and is_integer:
        return partial(_read_integers, data_type=target)
    if source == STRING and is_decimal:
        return partial(_read_decimals, data_type=target)
    if source == STRING and target == BOOLEAN:
        return partial(_read_booleans, data_type=target)
    if source == STRING and target != BINARY:
        return partial(_read_floats, data_type=target)
    if is_number(source) and is_decimal:
        return partial(_to_decimals, data_type=target)
    if is_number(source) and is_integer:
        return partial(to_integer, data_type=target)
    if is_number(source) and target in (FLOAT, DOUBLE):
        return partial(_to_floats, data_type=target)
    prints_alike = target == STRING and (source in (BOOLEAN, DATE) or pa.types.is_integer(source))
    is_flag = BOOLEAN in (source, target) and (is_integer or pa.types.is_integer(source))
    if prints_alike or is_flag or (source, target) == (STRING, BINARY):
        return partial(pc.cast, target_type=target)
    raise UnsupportedSql(f"a cast from {sql_name(source)} to {sql_name(target)}")


def _nulls(values: pa.Array, data_type: pa.DataType) -> pa.Array:
    return pa.nulls(len(values), data_type)


def _to_floats(values: pa.Array, data_type: pa.DataType) -> pa.Array:
    """Arrow's own cast of a decimal is not always the nearest float, but its reading of text is."""
    if pa.types.is_decimal(values.type):
        values = values.cast(STRING)
    return values.cast(data_type, safe=False)


def _to_decimals(values: pa.Array, data_type: pa.DataType) -> pa.Array:
    if pa.types.is_floating(values.type):
        return _read_decimals(values.cast(DOUBLE).cast(STRING), data_type)
    return fit(values.cast(as_decimal(values.type)), data_type)


def _read_with_arrow_or_python(
    texts: pa.Array, is_plain: pa.Array, read_one: Kernel, data_type: pa.DataType
) -> pa.Array:
    """Arrow reads the texts that it surely reads as Spark does, and Python reads the others."""
    values = only_where(is_plain, texts).cast(data_type)
    if not is_plain.false_count:
        return values
    return pc.if_else(is_plain, values, each_distinct(only_where(pc.invert(is_plain), texts), read_one, data_type))


def _read_decimals(texts: pa.Array, data_type: pa.DataType) -> pa.Array:
    whole = data_type.precision - data_type.scale
    data = np.frombuffer(texts.buffers()[2] or b"", np.uint8)
    has_only_figures = data.min(initial=ord("0")) >= ord("-") and data.max(initial=0) <= ord("9")
    if has_only_figures and (pc.max(pc.binary_length(texts)).as_py() or 0) <= whole:
        with suppress(pa.ArrowInvalid):  # This spares most columns the regular expression.
            return texts.cast(data_type)
    figures = rf"\d{{1,{whole}}}" if whole else "0"
    is_plain = pc.match_substring_regex(texts, rf"^-?{figures}(\.\d{{0,{data_type.scale}}})?$")
    return _read_with_arrow_or_python(texts, is_plain, partial(_read_decimal, data_type=data_type), data_type)


def _read_decimal(text: str, data_type: pa.DataType) -> Decimal | None:
    text = text.strip(CONTROLS)
    if not re.fullmatch(NUMBER, text):
        return None
    try:
        value = rounded(Decimal(text), data_type.scale)
    except InvalidOperation:
        return None
    return value if value.copy_abs() < 10 ** (data_type.precision - data_type.scale) else None


def _read_integers(texts: pa.Array, data_type: pa.DataType) -> pa.Array:
    is_plain = pc.match_substring_regex(texts, r"^-?\d{1,18}$")
    return to_integer(_read_with_arrow_or_python(texts, is_plain, _read_integer, LONG), data_type)


def _read_integer(text: str) -> int | None:
    match = re.fullmatch(r"([-+]?)0*(\d{1,19})", text.strip(CONTROLS + "\x7f"), re.ASCII)
    if not match:
        return None
    value = int(match[1] + match[2])
    return value if -(2**63) <= value < 2**63 else None


def _read_floats(texts: pa.Array, data_type: pa.DataType) -> pa.Array:
    return _read_with_arrow_or_python(
        texts, pc.match_substring_regex(texts, r"^-?\d{1,30}(\.\d+)?$"), _read_float, data_type
    )


def _read_float(text: str) -> float | None:
    """Read the forms that Java does, which include a suffix for the type and hexadecimal digits."""
    text = text.strip(CONTROLS)
    if match := re.fullmatch(rf"({NUMBER}|[-+]NaN$)[dDfF]?", text, re.ASCII):
        return float(match[1])
    if match := re.fullmatch(r"([-+]?0x([\da-f]+\.?|[\da-f]*\.[\da-f]+)p[-+]?\d{1,2})[df]?", text, re.ASCII | re.I):
        return float.fromhex(match[1])
    return _FLOAT_WORDS.get(text.lower())


def _read_booleans(texts: pa.Array, data_type: pa.DataType) -> pa.Array:
    return each_distinct(texts, lambda text: _TRUTHS.get(text.strip(CONTROLS + "\x7f").lower()), data_type)
