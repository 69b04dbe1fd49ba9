"""Rewrite a condition so that the numbers in text columns compare as numbers.

Left to Spark, `price > 0` casts the text to the literal's type: 0.85 is an error, or silently 0. So wherever the
condition uses text as a number, the text is wrapped in an exact conversion that names any value it cannot read.
A column used as text (`invoice LIKE 'C%'`, `code = '007'`) stays text.
"""

import re
from collections.abc import Iterator
from typing import Any

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame
from pyspark.sql.types import DataType, DoubleType, NumericType, StringType

from freqpairs.errors import UsageError, excerpt
from freqpairs.io.trees import children, kind

_ARITHMETIC = {"Add", "Subtract", "Multiply", "Divide", "IntegralDivide", "Remainder", "UnaryMinus", "UnaryPositive"}
_NUMERIC_FUNCTIONS = {"abs", "round", "bround", "floor", "ceil", "ceiling", "mod", "pmod", "sign", "sqrt", "pow", "log"}
_ORDERINGS = {"LessThan", "LessThanOrEqual", "GreaterThan", "GreaterThanOrEqual", "between", "greatest", "least"}
_EQUALITIES = {"EqualTo", "EqualNullSafe", "In", "coalesce", "nvl", "ifnull", "nullif"}

_YEAR_FIRST = re.compile(r"\d{4}-\d\d?(-\d\d?([ T]\d.*)?)?$")
_YEAR_LAST = re.compile(r"\d\d?/\d\d?/\d\d|\d\d?[-.]\d\d?[-.]\d{4}")

_DECIMAL = "try_cast({} AS DECIMAL(38, 18))"
_WITH_POINT = _DECIMAL.format("v")
_WITH_COMMA = _DECIMAL.format(
    "if(v RLIKE '^[-+]?([0-9]*|[0-9]{1,3}([.][0-9]{3})+)(,[0-9]+)?$', translate(v, ',.', '.'), NULL)"
)
_MISSING = "lower(v) IN ('na', 'n/a', 'nan', 'null', 'none')"
_LOOKS_NUMERIC = "v RLIKE '^[^A-Za-z]*[0-9][^A-Za-z]*$'"
_EQUAL_TO_NOTHING = "-99999999999999999999.999999999999999999"


def with_typed_comparisons(text: str, tree: Any, frame: DataFrame, *, decimal_comma: bool) -> str:
    """`tree` is `text` as Spark parsed it, and `frame` has its columns."""
    edits: dict[tuple[int, int], str] = {}
    for operand, body in _conversions(tree, frame, _WITH_COMMA if decimal_comma else _WITH_POINT):
        origin = operand.origin()
        start, stop = origin.startIndex().get(), origin.stopIndex().get() + 1
        # A lambda names the operand `v`, so that it stands in the text once. Outer operands open first and close last.
        edits[start, -stop] = "transform(array("
        edits[stop, -(1 << 30) - start] = f"), v -> {body.replace('OPERAND', _literal(text[start:stop]))})[0]"
    for (position, _), inserted in sorted(edits.items(), reverse=True):
        text = text[:position] + inserted + text[position:]
    return text


def _conversions(node: Any, frame: DataFrame, number: str) -> Iterator[tuple[Any, str]]:
    """Yield each text operand that needs converting, with the conversion as SQL on `v`."""
    operands, name = children(node), kind(node)
    for operand in operands:
        yield from _conversions(operand, frame, number)
    casts_to_number = name == "Cast" and not node.isTryCast() and isinstance(_type(node, frame), NumericType)
    computes = name in _ARITHMETIC or name in _NUMERIC_FUNCTIONS or casts_to_number
    if not (computes or name in _ORDERINGS or name in _EQUALITIES):
        return
    types = [_type(operand, frame) for operand in operands[:50]]
    texts = [operand for operand, each in zip(operands, types, strict=False) if isinstance(each, StringType)]
    variables = [operand for operand in texts if kind(operand) != "Literal"]
    literals = [operand.toString() for operand in texts if kind(operand) == "Literal"]
    if any(isinstance(each, NumericType) for each in types) or (computes and len(texts) == len(operands)):
        # For `code = 7`, a value like `85123A` is simply another code.
        other = f"WHEN NOT {_LOOKS_NUMERIC} THEN {_EQUAL_TO_NOTHING}" if name in ("EqualTo", "In") else ""
        remedy = "Drop --decimal-comma" if number == _WITH_COMMA else "For decimal commas, give --decimal-comma"
        refusal = _refusal("a number", f"{remedy}; to pass over such rows, use try_cast")
        cases = f"WHEN v IS NULL OR {_MISSING} THEN NULL WHEN {number} IS NOT NULL THEN {number} {other}"
        body = f"CASE {cases} ELSE {refusal} END"
        yield from ((operand, body) for operand in variables)
    elif len(texts) == len(operands) and name in _ORDERINGS - {"greatest", "least"}:
        if ambiguous := next(filter(_YEAR_LAST.match, literals), None):
            raise UsageError(f"--where has the date {excerpt(ambiguous)}. Write it year first, such as '2026-03-15'")
        if any(map(_YEAR_FIRST.match, literals)):
            refusal = _refusal("a date written year first", r"Convert it, such as with to_timestamp(day, \'d/M/y\')")
            timestamp = "if(v RLIKE '^[0-9]{4}-', try_cast(v AS TIMESTAMP), NULL)"
            body = f"if(v IS NULL OR {_MISSING}, NULL, coalesce({timestamp}, {refusal}))"
            yield from ((operand, body) for operand in variables)
        else:  # by value where both sides are numbers, and otherwise as text
            refusal = _refusal("a number", "For decimal commas, give --decimal-comma")
            rest = f"CASE WHEN {number} IS NOT NULL THEN '' WHEN v RLIKE '^-?[0-9.]+,[0-9]+$' THEN {refusal} ELSE v END"
            body = f"if(v IS NULL, NULL, named_struct('text', {rest}, 'number', {number}))"
            yield from ((operand, body) for operand in texts)


def _type(node: Any, frame: DataFrame) -> DataType | None:
    try:
        return frame.selectExpr(node.sql()).schema[0].dataType
    except AnalysisException:  # arithmetic on text that is yet to be converted, or a lambda's variable
        return DoubleType() if kind(node) in _ARITHMETIC | _NUMERIC_FUNCTIONS else None


def _refusal(wanted: str, remedy: str) -> str:
    """SQL that fails the task with what `runtime` takes for an error of ours."""
    opening = f"'freqpairs.errors.UsageError: --where uses ', OPERAND, ' as {wanted}, but it holds \\''"
    return f"raise_error(concat({opening}, left(v, 60), '\\'. {remedy}'))"


def _literal(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"
