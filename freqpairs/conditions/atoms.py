"""Read the names, literals and subqueries of a condition, and put a numbered stand-in in the place of each.

sqlglot is made to translate, so it respells literals, date patterns and functions. Shown only the stand-ins, it
decides the structure, and all else reaches Spark as the user wrote it.
"""

import re
from collections.abc import Callable
from decimal import Decimal

import pyarrow as pa

from freqpairs.conditions.tree import Node

_STRING = r"""(?:[rR]'[^']*'|[rR]"[^"]*"|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_NAME = r"(?:`(?:[^`]|``)*`|\w+)"
_UNIT = r"(?:year|month|week|day|hour|minute|second|millisecond|microsecond)s?\b"
_KEYWORDS = "and|or|not|in|is|between|like|ilike|rlike|regexp|case|when|then|else|end|div|distinct|from|for"
_TOKEN_PATTERNS = {
    "comment": r"--[^\n]*|/\*.*?\*/",
    "subquery": r"\(\s*(?=(?:select|with|values)\b(?!\s*(?:[=<>!,)]|(?:is|in|not|like|between)\b)))",
    "interval": rf"interval(?:\s*[-+]?\s*(?:[\d.]+|{_STRING})\s*{_UNIT}(?:\s+to\s+{_UNIT})?)+|interval\s*{_STRING}",
    "typed": rf"(?:date|timestamp(?:_[ln]tz)?|time|x)\s*{_STRING}",
    "string": rf"{_STRING}(?:\s*{_STRING})*",
    "number": r"(?:\d+\.\d*|\.\d+|\d+)(?:e[-+]?\d+)?(?:bd|[lsydf])?(?!\w)",
    "escape": rf"escape\s*{_STRING}",
    "extract": r"extract\s*\(\s*\w+\s+from\b",
    "syntax": (
        rf"(?:as\b|::)\s*(?:(?:array|map|struct)\s*<[^()]*>|\w+(?:\s*\([\d\s,]+\))?)|(?:{_KEYWORDS}|null|true|false)\b"
        r"|(?:cast|try_cast|any|all|some|substring(?=\([^,()]*\bfrom\b))(?=\s*\()|(?<=is )unknown\b|(?<=not )unknown\b"
        r"|trim\s*\(\s*(?:both|leading|trailing)\b|collate\s+\w+|(?<=[)\]])\.\w+"
    ),
    "function": rf"{_NAME}(?:\.{_NAME})*(?=\s*\()",
    "column": rf"{_NAME}(?:\s*\.\s*{_NAME})*",
    "symbol": r"\S",
}
_TOKEN = re.compile(
    "|".join(f"(?P<{token_type}>{pattern})" for token_type, pattern in _TOKEN_PATTERNS.items()), re.I | re.S
)
_ALSO_NAMES = {"div", "end", "from", "for"}  # These are columns where an operand is due.
_BEFORE_OPERAND = re.compile(r"(?:[-+*/%=<>(,|]|\b(?:and|or|not|when|then|else|between))$", re.I)

_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|[01][0-7]{2}|.)", re.S)
_ESCAPED = {"0": "\0", "b": "\b", "n": "\n", "r": "\r", "t": "\t", "Z": "\x1a", "%": "\\%", "_": "\\_"}
_SUFFIXES = {"y": pa.int8(), "s": pa.int16(), "l": pa.int64(), "f": pa.float32(), "d": pa.float64()}
_SECONDS = {"week": 604_800, "day": 86_400, "hour": 3_600, "minute": 60, "second": 1}
_WITHOUT_BRACKETS = {"current_date", "current_timestamp", "current_user", "session_user", "current_time"}


def with_stand_ins(text: str) -> tuple[str, list[Node]]:
    """Return the text with `_0`, `_1` and so on, and what they stand for.

    >>> with_stand_ins("year(`the day`) in (2024, 2025)")[0]
    '_0 ( _1 ) in ( _2 , _3 )'
    """
    parts: list[str] = []
    atoms: list[Node] = []
    depth = 0  # This counts the open brackets of a subquery, which becomes a single stand-in.
    subquery_start = 0
    previous_end = 0
    for match in _TOKEN.finditer(text):
        token_type = str(match.lastgroup)
        token = match.group()
        if token.lower() in _ALSO_NAMES and (not parts or _BEFORE_OPERAND.search(parts[-1])):
            token_type = "column"
        if depth or token_type == "subquery":
            if not depth:
                subquery_start = match.end()
            if token_type in ("subquery", "extract", "syntax", "symbol"):
                depth += token.count("(") - token.count(")")
            if not depth:
                parts.append(f" ( _{len(atoms)} )")
                atoms.append(Node("(subquery)", text[subquery_start : match.start()], value="a subquery"))
        elif token_type == "escape":  # sqlglot insists on a string here.
            parts.append(f" escape '_{len(atoms)}'")
            atoms.append(_read("string", token[len(token_type) :].strip()))
        elif token_type in _READERS:
            bracket = "(" if token_type == "extract" else ""
            parts.append(f" _{len(atoms)}{bracket}")
            atoms.append(_read(token_type, token))
        elif token_type != "comment":
            # The symbols of an operator such as <= must stay together.
            is_joined = bool(parts) and match.start() == previous_end and not parts[-1][-1].isalnum()
            parts.append(token if is_joined else f" {token}")
        previous_end = match.end()
    # The brackets of a subquery that is not closed stay open, so that the parser refuses them.
    return "".join(parts).strip() + " (" * depth, atoms


def _read(token_type: str, token: str) -> Node:
    """Read one token. A literal that cannot be read here is left to Spark."""
    try:
        return _READERS[token_type](token)
    except (ValueError, OverflowError, KeyError):
        return Node(f"({token_type})", token, value=f"the literal {token}")


def _unquoted(token: str) -> str:
    if not re.fullmatch(_STRING, token, re.S):
        raise ValueError("Spark's versions disagree on whether 'it''s' has a quote in it")
    return token[2:-1] if token[0] in "rR" else _ESCAPE.sub(_unescaped, token[1:-1])


def _unescaped(match: re.Match[str]) -> str:
    code = match[1]
    if len(code) == 1:
        return _ESCAPED.get(code, code)
    return chr(int(code[1:], 16) if code[0] in "uU" else int(code, 8))


def number(token: str) -> Node:
    """Read a number, and give it the type that Spark does."""
    digits = token.lower().rstrip("bdlsyf")
    suffix = token[len(digits) :].lower()
    if suffix in _SUFFIXES or (not suffix and "e" in digits):
        data_type = _SUFFIXES[suffix or "d"]
        value = int(digits) if pa.types.is_integer(data_type) else float(digits)
        return Node("(literal)", token, value=pa.scalar(value, data_type))
    if not suffix and "." not in digits:
        whole = int(digits)
        if -(2**31) <= whole < 2**31:
            return Node("(literal)", token, value=pa.scalar(whole, pa.int32()))
        if -(2**63) <= whole < 2**63:
            return Node("(literal)", token, value=pa.scalar(whole, pa.int64()))
    _, figures, exponent = Decimal(digits).as_tuple()
    scale = -int(exponent)
    if scale < 0:
        raise ValueError("the scale would be negative")
    return Node("(literal)", token, value=pa.scalar(Decimal(digits), pa.decimal128(max(len(figures), scale), scale)))


def _interval(token: str) -> Node:
    """Read an interval. Its value is its length in microseconds, and whether it is written in whole days."""
    words = token.lower().replace("'", " ").replace('"', " ").split()[1:]
    units = [unit.removesuffix("s") for unit in words[1::2]]
    seconds = sum(int(count) * _SECONDS[unit] for count, unit in zip(words[::2], units, strict=True))
    if not units or abs(seconds) > 10**11:
        raise ValueError("the interval is empty or too long")
    return Node("(duration)", token, value=(seconds * 10**6, set(units) <= {"week", "day"}))


def _typed(token: str) -> Node:
    """Read a literal such as DATE '2026-03-15'."""
    name, quoted = re.split(r"""\s*(?=['"])""", token, maxsplit=1)
    if name.lower() == "x":
        return Node("(literal)", token, value=pa.scalar(bytes.fromhex(_unquoted(quoted))))
    if name.lower() in ("date", "timestamp", "timestamp_ntz"):
        return Node("(typed literal)", f"{name} {{0}}", (_string(quoted),), name.upper())
    raise ValueError("the type is not supported")


def _string(token: str) -> Node:
    return Node("(literal)", token, value=pa.scalar(_unquoted(token), pa.string()))


def _column(token: str) -> Node:
    if token.lower() in _WITHOUT_BRACKETS:
        return Node(token.lower(), token)
    path = [name[1:-1].replace("``", "`") if name[0] == "`" else name for name in re.findall(_NAME, token)]
    return Node("(column)", token, value=tuple(path))


def _extract(token: str) -> Node:
    """Read the start of extract(year FROM day) as the function year."""
    field = token.lower().partition("(")[2].split()[0]
    return Node(field if field in ("year", "quarter", "month", "day", "hour", "minute") else "extract", f"{token} ")


_READERS: dict[str, Callable[[str], Node]] = {
    "interval": _interval,
    "typed": _typed,
    "string": _string,
    "number": number,
    "extract": _extract,
    "function": lambda token: Node(token.lower(), f"{token}("),
    "column": _column,
}
