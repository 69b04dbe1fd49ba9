"""Spark's arithmetic on arrays. Where Spark fails or gives null, these give null."""

import math
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from freqpairs.conditions.arrays import each_distinct, only_where
from freqpairs.conditions.types import DOUBLE, LONG, MOST_DIGITS
from freqpairs.errors import UsageError

_WIDEST = 76  # Arrow's decimal256 has this many digits.
_LEAST_PLACES = 6
_EXACT = Context(prec=1000, rounding=ROUND_HALF_UP)
_KERNELS = {"+": "add", "-": "subtract", "*": "multiply", "negative": "negate", "abs": "abs"}


def decimal_result(op: str, left: pa.DataType, right: pa.DataType) -> pa.DataType:
    """Return the type that Spark gives to arithmetic on two decimals."""
    wholes = left.precision - left.scale, right.precision - right.scale  # These are the digits before the point.
    scale = max(left.scale, right.scale)
    whole, scale = {
        "+": (max(wholes) + 1, scale),
        "-": (max(wholes) + 1, scale),
        "*": (sum(wholes) + 1, left.scale + right.scale),
        "/": (wholes[0] + right.scale, max(_LEAST_PLACES, left.scale + right.precision + 1)),
        "%": (min(wholes), scale),
    }[op]
    if whole + scale > MOST_DIGITS:
        return pa.decimal128(MOST_DIGITS, max(MOST_DIGITS - whole, min(scale, _LEAST_PLACES)))
    return pa.decimal128(whole + scale, scale)


def calculate(op: str, *args: pa.Array) -> pa.Array:
    """Do arithmetic on integers or floats of one type."""
    if op in _KERNELS:
        try:
            return pc.call_function(f"{_KERNELS[op]}_checked", args)
        except pa.ArrowInvalid:
            raise UsageError("--where computes an integer that is too large. Cast to a wider type first") from None
    left, right = args[0], _null_if_zero(args[1])
    if op != "%":
        return pc.divide(left, right)
    with np.errstate(invalid="ignore"):
        remainders = np.fmod(left.fill_null(0).to_numpy(), right.fill_null(1).to_numpy())
    return only_where(pc.and_(left.is_valid(), right.is_valid()), pa.array(remainders))


def calculate_decimals(op: str, data_type: pa.DataType, left: pa.Array, right: pa.Array) -> pa.Array:
    """Do arithmetic on decimals exactly, and round the result to `data_type`."""
    if op in ("/", "%", "div"):
        right = _null_if_zero(right)
    left, right = _as_decimal256(left), _as_decimal256(right)
    if op in ("+", "-"):
        return fit(pc.call_function(_KERNELS[op], [left, right]), data_type)
    if op == "*":
        return fit(_product(left, right), data_type)
    # Arrow cuts a quotient off at a scale that grows with the divisor's precision. One spare place settles rounding.
    places = data_type.scale if op == "/" else 0
    quotient = pc.divide(left, _with_precision(right, max(1, places - left.type.scale + right.type.scale)))
    if op == "/":
        return fit(quotient, data_type)
    whole = quotient.cast(pa.decimal256(_WIDEST, 0), safe=False)
    if op == "div":
        return to_integer(whole, LONG)
    return fit(pc.subtract(left, _with_precision(_product(whole, right), MOST_DIGITS)), data_type)


def _product(left: pa.Array, right: pa.Array) -> pa.Array:
    """The product always fits, but Arrow refuses two precisions that add up to its limit."""
    return _with_precision(pc.multiply(_with_precision(left, 1), _with_precision(right, 1)), _WIDEST)


def _null_if_zero(values: pa.Array) -> pa.Array:
    return only_where(pc.not_equal(values, pa.scalar(0, values.type)), values)


def only_finite(values: pa.Array) -> pa.Array:
    return only_where(pc.is_finite(values), values)


def _as_decimal256(values: pa.Array) -> pa.Array:
    return values.cast(pa.decimal256(values.type.precision, values.type.scale))


def _with_precision(values: pa.Array, precision: int) -> pa.Array:
    """Declare another precision without checking it, to steer the type that Arrow gives to a result."""
    return values.view(pa.decimal256(precision, values.type.scale))


def fit(values: pa.Array, data_type: pa.DataType) -> pa.Array:
    """Round decimals to another decimal type, with halves going away from zero."""
    source = values.type
    if source.scale <= data_type.scale and source.precision - source.scale <= data_type.precision - data_type.scale:
        return values.cast(data_type, safe=False)
    values = _with_precision(_as_decimal256(values), _WIDEST - 1)
    if source.scale > data_type.scale:  # The cast below cuts off, so half is added first.
        up, down = (pa.scalar(Decimal(f"{five}e-{data_type.scale + 1}"), values.type) for five in (5, -5))
        values = pc.add(values, pc.if_else(pc.less(values, pa.scalar(0, values.type)), down, up))
    whole = data_type.precision - data_type.scale
    if whole + source.scale < _WIDEST - 1:
        values = only_where(pc.less(pc.abs(values), pa.scalar(Decimal(10**whole), values.type)), values)
    return values.cast(pa.decimal256(_WIDEST, data_type.scale), safe=False).cast(data_type, safe=False)


def round_decimals(values: pa.Array, data_type: pa.DataType, mode: str) -> pa.Array:
    return fit(pc.round(_with_precision(_as_decimal256(values), _WIDEST), 0, mode), data_type)


def to_integer(values: pa.Array, data_type: pa.DataType) -> pa.Array:
    """Drop the fraction. A number that is too large becomes null."""
    limit = 2 ** (data_type.bit_width - 1)
    if pa.types.is_floating(values.type):
        values = pc.trunc(values.cast(DOUBLE))
        # Spark takes 2^63 for the largest long, as the two are the same double.
        fits = pc.and_(pc.greater_equal(values, float(-limit)), pc.less_equal(values, float(limit - 1)))
        whole = pc.if_else(
            pc.less(values, float(limit)), values.cast(data_type, safe=False), pa.scalar(limit - 1, data_type)
        )
        return only_where(fits, whole)
    if pa.types.is_decimal(values.type):
        values = _as_decimal256(values).cast(pa.decimal256(_WIDEST, 0), safe=False)
    if values.type.bit_width > data_type.bit_width:
        low, high = pa.scalar(-limit, values.type), pa.scalar(limit - 1, values.type)
        values = only_where(pc.and_(pc.greater_equal(values, low), pc.less_equal(values, high)), values)
    return values.cast(data_type, safe=False)


def round_doubles(values: pa.Array, places: int) -> pa.Array:
    """Spark rounds a double as it is printed, so 2.675 goes up though its binary value is just below."""
    return each_distinct(values, partial(_round_double, places=places), DOUBLE)


def _round_double(value: float, places: int) -> float:
    return float(rounded(Decimal(repr(value)), places)) if math.isfinite(value) else value


def rounded(value: Decimal, places: int) -> Decimal:
    return _EXACT.quantize(value, Decimal(1).scaleb(-places))


def round_to_long(values: pa.Array, mode: str) -> pa.Array:
    return to_integer(pc.round(values, 0, mode), LONG)


def is_in(values: pa.Array, members: pa.Array) -> pa.Array:
    """A value that is not among the members is unknown if it, or any member, is null."""
    if pa.types.is_floating(values.type):
        values, members = _one_zero_and_nan(values), _one_zero_and_nan(members)
    is_member = pc.is_in(values, members.drop_null())
    is_known = is_member if members.null_count else values.is_valid()
    return only_where(is_known, is_member)


def _one_zero_and_nan(values: pa.Array) -> pa.Array:
    """Arrow looks floats up by their bits, so -0.0 becomes 0.0 and every NaN the same NaN."""
    return pc.if_else(pc.is_nan(values), pa.scalar(math.nan, values.type), pc.add(values, pa.scalar(0, values.type)))
