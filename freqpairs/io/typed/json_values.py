"""Parse JSON in Python, one object at a time: to find its types, and to read the text that Arrow's parser refuses."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Any

import pyarrow as pa

from freqpairs.errors import WrongGuess

# This is what may lie between the objects of an array.
_BETWEEN = re.compile(r"(?:[\s,\[\]]++|null\b)*+")
_HUGE = pa.decimal128(38, 0)
# A column with several of these types takes the last of them.
_NUMBERS = pa.int64(), _HUGE, pa.float64()


class _Whole(str):
    """A whole number, which stays as it was written until its column's type is known."""


class _Fraction(str):
    """Any other number, also as it was written."""


_DECODER = json.JSONDecoder(parse_int=_Whole, parse_float=_Fraction, parse_constant=_Fraction)


def objects(text: str, on_bad_line: Callable[[str], None]) -> Iterator[dict[str, Any]]:
    """The objects of a text, which may span lines or be in an array, up to its first fault."""
    position = 0
    while (position := _BETWEEN.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        try:
            value, end = _DECODER.raw_decode(text, position)
        except (ValueError, RecursionError):
            value = None
        if not isinstance(value, dict):
            on_bad_line(text[position : position + 1000].partition("\n")[0].strip())
            return
        yield value
        position = end


def type_of(values: Iterable[Any], known: pa.DataType) -> pa.DataType:
    """The narrowest type that holds the values and `known`. Text holds anything, as in Spark.

    >>> str(type_of(objects('{"a": 1, "b": [1]} {"a": 1.5, "b": ["x"]}', print), pa.null()))
    'struct<a: double, b: list<item: string>>'
    """
    by_class: dict[type, list[Any]] = {}
    for value in values:
        by_class.setdefault(type(value), []).append(value)
    for python_class, members in by_class.items():
        known = joined(known, _type_of_class(python_class, members))
    return known


def _type_of_class(python_class: type, values: list[Any]) -> pa.DataType:
    """The type of values that are all of one Python class."""
    if python_class is _Whole:
        # Any number of up to 18 digits fits 64 bits.
        widest = max((value for value in values if len(value) > 18), key=lambda value: abs(Decimal(value)), default="0")
        if abs(Decimal(widest)) < 1 << 63:
            return pa.int64()
        return _HUGE if len(widest) <= 38 else pa.string()
    if python_class is list:
        return pa.list_(type_of((element for value in values for element in value), pa.null()))
    if python_class is dict:
        fields: dict[str, list[Any]] = {}
        for value in values:
            for name, element in value.items():
                fields.setdefault(name, []).append(element)
        return pa.struct([(_as_text(name), type_of(elements, pa.null())) for name, elements in fields.items()])
    return {str: pa.string(), bool: pa.bool_(), _Fraction: pa.float64()}.get(python_class, pa.null())


def joined(one: pa.DataType, other: pa.DataType) -> pa.DataType:
    """The narrowest type that holds the values of both."""
    if one == pa.null():
        return other
    if other in (one, pa.null()):
        return one
    if one in _NUMBERS and other in _NUMBERS:
        return max(one, other, key=_NUMBERS.index)
    if pa.types.is_list(one) and pa.types.is_list(other):
        return pa.list_(joined(one.value_type, other.value_type))
    if pa.types.is_struct(one) and pa.types.is_struct(other):
        fields = {field.name: field.type for field in one}
        for field in other:
            fields[field.name] = joined(fields.get(field.name, pa.null()), field.type)
        return pa.struct(fields.items())
    return pa.string()


def as_table(rows: Sequence[dict[str, Any]], schema: pa.Schema, source: str) -> pa.Table:
    """Convert objects to a table. If a value does not fit the schema, the types must be looked for again."""
    row_type = pa.struct(schema)
    names = schema.names
    values = [{name: row.get(name) for name in names} for row in rows]
    if _restricted(type_of(values, row_type), row_type) != row_type:
        raise WrongGuess(f"{source} has values of other types than its first lines")
    return pa.Table.from_struct_array(pa.array(list(map(_converter(row_type), values)), row_type))


def _restricted(data_type: pa.DataType, like: pa.DataType) -> pa.DataType:
    """The type without the fields that `like` lacks, at any depth."""
    if pa.types.is_list(data_type) and pa.types.is_list(like):
        return pa.list_(_restricted(data_type.value_type, like.value_type))
    if pa.types.is_struct(data_type) and pa.types.is_struct(like):
        return pa.struct([(field.name, _restricted(data_type.field(field.name).type, field.type)) for field in like])
    return data_type


def _converter(data_type: pa.DataType) -> Callable[[Any], Any]:
    """A function that turns a parsed value into what Arrow takes for this type."""
    if pa.types.is_list(data_type):
        convert_element = _converter(data_type.value_type)
        return lambda value: None if value is None else list(map(convert_element, value))
    if pa.types.is_struct(data_type):
        fields = [(field.name, _converter(field.type)) for field in data_type]
        return lambda value: None if value is None else {name: convert(value.get(name)) for name, convert in fields}
    convert_scalar: Callable[[Any], Any]
    convert_scalar = {pa.int64(): int, _HUGE: Decimal, pa.float64(): float, pa.bool_(): bool}.get(data_type, _as_text)
    return lambda value: None if value is None else convert_scalar(value)


def _as_text(value: Any) -> str:
    text = str(value) if isinstance(value, str) else _as_json(value)
    return text.encode(errors="backslashreplace").decode()  # Half of a surrogate pair is no character.


def _as_json(value: Any) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_as_json, value))}]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{_as_json(name)}:{_as_json(each)}" for name, each in value.items()) + "}"
    return str(value) if isinstance(value, _Whole | _Fraction) else json.dumps(value, ensure_ascii=False)
