"""Write the conversions of text columns into a condition.

Left to Spark, `price > 0` casts the text to the literal's type: 0.85 is an error, or silently 0. So wherever the
condition uses text as a number, the text is wrapped in an exact conversion that names any value it cannot read.
The same goes for text that is used as a date, or as true or false.
A column used as text (`invoice LIKE 'C%'`, `code = '007'`) stays text. The conversions are SQL, so Spark and Arrow
evaluate the same rule.
"""

import re
from dataclasses import replace
from functools import lru_cache

import pyarrow as pa

from freqpairs.conditions.compiler import Compiler
from freqpairs.conditions.parsing import parse
from freqpairs.conditions.tree import Node, UnsupportedSql, infix, without_between
from freqpairs.conditions.types import BOOLEAN, DOUBLE, MOST_DIGITS, STRING, digits_for, is_exact, is_number, type_named
from freqpairs.errors import UsageError, excerpt

_ARITHMETIC = {
    *("+", "-", "*", "/", "%", "div", "negative", "abs", "round", "bround", "floor", "ceil", "ceiling", "mod", "pmod"),
    *("sign", "sqrt", "pow", "power", "log"),
}
_ORDERINGS = {"<", "<=", ">", ">=", "between"}
_EQUALITIES = {"=", "<>", "in"}
_LOGIC = {"and", "or", "not", "istrue", "isfalse"}
_CHOICES = {"coalesce", "nvl", "ifnull", "nullif", "greatest", "least"}

# What the functions that are left to Spark return, as far as that decides a conversion.
_GIVE_NUMBERS = _ARITHMETIC | {
    *("rand", "randn", "random", "exp", "ln", "log10", "log2", "pi", "instr", "locate", "position", "levenshtein"),
    *("length", "size", "hash", "xxhash64", "crc32", "ascii", "unix_timestamp", "months_between", "datediff", "year"),
    *("month", "day", "hour", "minute", "second", "weekofyear", "extract", "try_divide", "try_to_number"),
    *("bit_length", "octet_length", "char_length", "len", "regexp_count", "regexp_instr", "find_in_set", "to_number"),
    *("sin", "cos", "tan", "asin", "acos", "atan", "atan2", "radians", "degrees", "hypot", "cbrt", "log1p", "expm1"),
    *("e", "rint", "signum", "nanvl", "factorial", "width_bucket", "shiftleft", "shiftright", "bit_count", "uniform"),
    *("quarter", "dayofmonth", "dayofweek", "dayofyear", "weekday", "date_part", "date_diff", "timestampdiff"),
    *("to_unix_timestamp", "unix_date", "unix_seconds", "unix_millis", "unix_micros", "array_size", "cardinality"),
}
_GIVE_TEXT = {
    *("regexp_extract", "regexp_replace", "regexp_substr", "split_part", "substring_index", "translate", "lpad"),
    *("rpad", "initcap", "reverse", "repeat", "concat_ws", "get_json_object", "date_format", "soundex", "btrim"),
    *("lower", "upper", "trim", "ltrim", "rtrim", "substring", "substr", "left", "right", "replace", "concat", "||"),
    *("overlay", "format_string", "from_unixtime", "array_join", "parse_url", "url_decode", "conv", "(string)"),
}

_YEAR_FIRST = re.compile(r"\d{4}-\d\d?(-\d\d?([ T]\d.*)?)?$")
_YEAR_LAST = re.compile(r"\d\d?/\d\d?/\d\d|\d\d?[-.]\d\d?[-.]\d{4}")

_DECIMAL = "try_cast({} AS DECIMAL(38, 18))"
_WITH_POINT = _DECIMAL.format("v")
_WITH_COMMA = _DECIMAL.format(
    "if(v RLIKE '^[-+]?([0-9]*|[0-9]{1,3}([.][0-9]{3})+)(,[0-9]+)?$', replace(replace(v, '.', ''), ',', '.'), NULL)"
)
_TIMESTAMP = "try_cast(if(v RLIKE '^[0-9]{4}-', v, NULL) AS TIMESTAMP)"
_BOOLEAN = "try_cast(v AS BOOLEAN)"
_MISSING = "WHEN v IS NULL OR lower(v) IN ('na', 'n/a', 'nan', 'null', 'none') THEN NULL"
# For `code = 7`, a value like `85123A` is simply another code.
_OTHER_CODE = "WHEN NOT v RLIKE '^[^A-Za-z]*[0-9][^A-Za-z]*$' THEN -99999999999999999999.999999999999999999"
_GIVE_COMMA = "For decimal commas, give --decimal-comma"


def with_conversions(node: Node, compiler: Compiler) -> Node:
    """Return the tree with the conversions in it, which is the same node if nothing needs converting."""
    if node.op == "(unparsed)" or not _uses_text(node, compiler):
        return node
    args = tuple(with_conversions(arg, compiler) for arg in node.args)
    if args != node.args:
        node = replace(node, args=args)
    if node.op in _LOGIC:
        return _with_tests(node, compiler)
    computes = node.op in _ARITHMETIC or (node.op != "try_cast" and is_number(_cast_type(node)))
    if not (computes or node.op == "<=>" or node.op in _ORDERINGS | _EQUALITIES | _CHOICES):
        return node
    types = [_type(arg, compiler) for arg in args]
    texts = [
        arg for arg, data_type in zip(args, types, strict=True) if data_type == STRING and _uses_text(arg, compiler)
    ]
    all_text = all(data_type == STRING for data_type in types)
    if any(map(is_number, types)) or (computes and all_text):
        args = tuple(_as_number(arg, node.op, compiler) if arg in texts else arg for arg in args)
        return replace(node, args=args if computes else _at_one_scale(args, compiler))
    if BOOLEAN in types:
        return _with_tests(node, compiler)
    if not (all_text and node.op in _ORDERINGS):
        return node
    literals = [arg.value.as_py() for arg in args if arg.op == "(literal)"]
    for literal in literals:
        if _YEAR_LAST.match(literal):
            raise UsageError(f"--where has the date {excerpt(literal)}. Write it year first, such as '2026-03-15'")
    if any(map(_YEAR_FIRST.match, literals)):
        return replace(node, args=tuple(_as_timestamp(arg) if arg in texts else arg for arg in args))
    if node.op == "between":
        return infix("and", *(_by_value_or_text(half, compiler) for half in without_between(node).args))
    return _by_value_or_text(node, compiler)


def as_test(operand: Node, compiler: Compiler) -> Node:
    """Convert an operand that must be true or false, if it is text. Return any other as it is."""
    if not _uses_text(operand, compiler) or _type(operand, compiler) != STRING:
        return operand
    refusal = _raising(operand, "true or false", "Compare it with a number, or with text in 'quotes'")
    return _converted(operand, f"coalesce({_BOOLEAN}, CASE {_MISSING} ELSE {refusal} END)")


def _with_tests(node: Node, compiler: Compiler) -> Node:
    args = tuple(as_test(arg, compiler) for arg in node.args)
    return node if args == node.args else replace(node, args=args)


def _as_number(operand: Node, op: str, compiler: Compiler) -> Node:
    remedy = "Drop --decimal-comma" if compiler.decimal_comma else _GIVE_COMMA
    refusal = _raising(operand, "a number", f"{remedy}; to pass over such rows, use try_cast")
    other = _OTHER_CODE if op in _EQUALITIES else ""
    return _converted(operand, f"coalesce({_number(compiler)}, CASE {_MISSING} {other} ELSE {refusal} END)")


def _as_timestamp(operand: Node) -> Node:
    refusal = _raising(operand, "a date written year first", "Convert it, such as with to_timestamp(day, 'd/M/y')")
    return _converted(operand, f"coalesce({_TIMESTAMP}, CASE {_MISSING} ELSE {refusal} END)")


def _by_value_or_text(node: Node, compiler: Compiler) -> Node:
    """Order by value where both sides are numbers. Otherwise empty text is first, then numbers, then other text."""

    def rank(operand: Node) -> Node:
        comma = f"WHEN v RLIKE '^-?[0-9.]+,[0-9]+$' THEN {_raising(operand, 'a number', _GIVE_COMMA)}"
        cases = f"WHEN v = '' THEN '' WHEN {_number(compiler)} IS NOT NULL THEN '1' {comma}"
        return _converted(operand, f"CASE {cases} ELSE '2' || v END")

    by_value = infix(node.op, *(_converted(arg, _number(compiler)) for arg in node.args))
    return Node("coalesce", "coalesce({0}, {1})", (by_value, infix(node.op, *map(rank, node.args))))


def _at_one_scale(args: tuple[Node, ...], compiler: Compiler) -> tuple[Node, ...]:
    """Spark's versions differ on decimals that do not fit one type. As in Spark 4, the last places give way."""
    types = [_type(arg, compiler) for arg in args]
    if not all(map(is_exact, types)):
        return args
    whole, scale = digits_for(types)
    if whole + scale <= MOST_DIGITS:
        return args
    name = f"DECIMAL({MOST_DIGITS}, {MOST_DIGITS - whole})"
    return tuple(Node("cast", f"cast({{0}} AS {name})", (arg,), name) for arg in args)


def _number(compiler: Compiler) -> str:
    return _WITH_COMMA if compiler.decimal_comma else _WITH_POINT


def _converted(operand: Node, conversion: str) -> Node:
    """A lambda names the operand `v`, so that it is evaluated once."""
    body = conversion.replace("{", "{{").replace("}", "}}")
    return Node("(conversion)", f"transform(array({{0}}), v -> {body})[0]", (operand,), _parsed(conversion))


_parsed = lru_cache(256)(parse)


def _raising(operand: Node, wanted: str, remedy: str) -> str:
    """Return SQL that fails the task, with a message that the driver turns back into a `UsageError`."""
    opening = _literal(f"freqpairs.errors.UsageError: --where uses {_as_written(operand)} as {wanted}, but it holds '")
    closing = _literal(f"'. {remedy}")
    return f"raise_error(concat({opening}, left(v, 60), {closing}))"


def _as_written(node: Node) -> str:
    """Print a node without its conversions, as the user wrote it."""
    if node.op == "(conversion)":
        return _as_written(node.args[0])
    return node.form.format(*map(_as_written, node.args)) if node.args else node.form


def _literal(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


def _uses_text(node: Node, compiler: Compiler) -> bool:
    return any(name.lower() in compiler.untyped for name in node.columns)


def _cast_type(node: Node) -> pa.DataType | None:
    """Return the type that a node casts to, as cast(x AS int) and int(x) do."""
    if node.op in ("cast", "try_cast"):
        return type_named(node.value)
    return type_named(node.op) if len(node.args) == 1 else None


def _type(node: Node, compiler: Compiler) -> pa.DataType | None:
    """Find a node's type. Where only Spark knows it, any number counts as a double, and None means unknown."""
    try:
        return compiler.compile(node).type
    except UnsupportedSql:
        pass
    if node.op in _CHOICES | {"if", "case"}:
        values = (*node.args[1::2], node.args[-1]) if node.op in ("if", "case") else node.args
        types = [_type(value, compiler) for value in values]
        if any(map(is_number, types)):
            return DOUBLE
        return STRING if STRING in types else None
    if node.op in ("+", "-") and not all(is_number(_type(arg, compiler)) for arg in node.args):
        return None  # It may be arithmetic on dates.
    if node.op in ("(element)", "element_at"):
        return STRING if node.args and node.args[0].op == "split" else None
    if node.op == "(conversion)":
        if _BOOLEAN in node.form:
            return BOOLEAN
        return None if "TIMESTAMP" in node.value.sql else DOUBLE
    if node.op in _GIVE_NUMBERS:
        return DOUBLE
    return STRING if node.op in _GIVE_TEXT else _cast_type(node)
