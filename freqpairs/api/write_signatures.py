"""Write `signatures.pyi`, from which editors and type checkers know the library's keywords.

After a change to a command or an option, run: python -m freqpairs.api.write_signatures
"""

from collections.abc import Iterator
from pathlib import Path

from freqpairs.api.results import result_type
from freqpairs.commands import COUNTING_COMMANDS, LIBRARY_KEYWORDS
from freqpairs.options.base import Scope, Spec

STUB = Path(__file__).with_name("signatures.pyi")
_HEADER = """\
# This file is written by write_signatures.py, from the commands and their options.
import datetime
from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Any, TypedDict, Unpack

from freqpairs.api import load as load
from freqpairs.api import results
from freqpairs.api.arguments import Path
from freqpairs.io.source import Source
"""
# What a keyword takes, by the word that stands for its value in --help. Any other takes text.
_TYPES = {
    None: "bool",
    "N": "int",
    "K": "int",
    "AMOUNT": "str | datetime.timedelta | float | Fraction",
    "SIZE": "int | str",
    "NAME": "str | int",
    "SHARE": "float | str | Fraction",
    "X": "float | str | Fraction",
    "TIME": "str | datetime.date",
    "DURATION": "str | datetime.timedelta",
    "KEY=VALUE": "str | Mapping[str, Any]",
    "FILE": "Any",
    "ITEM": "Any",
    "VALUE": "Any",
}


def signatures() -> str:
    return "\n".join([_HEADER, *_shared_keywords(), *_functions(), ""])


def _shared_keywords() -> Iterator[str]:
    """Each scope's keywords are those of the one before it, and its own."""
    base = "TypedDict"
    for scope in (scope for scope in Scope if scope > Scope.NOTHING):
        added = {name: spec for name, spec in LIBRARY_KEYWORDS.items() if spec.scope == scope}
        yield _typed_dict(_name_of(scope), base, added)
        base = _name_of(scope)


def _functions() -> Iterator[str]:
    functions = [
        f"def read(spark: Any, *paths: Path | Iterable[Path], **options: Unpack[{_name_of(max(Scope))}]) -> Source: ..."
    ]
    for name, command in COUNTING_COMMANDS.items():
        keywords = _name_of(command.scope)
        if added := {name: spec for name, spec in command.keywords().items() if spec.scope == Scope.NOTHING}:
            yield _typed_dict(f"_{name.title()}Keywords", keywords, added)
            keywords = f"_{name.title()}Keywords"
        result = result_type(command.rows_attribute).__name__
        functions.append(f"def {name}(data: Any, **options: Unpack[{keywords}]) -> results.{result}: ...")
    yield "\n".join(functions)


def _name_of(scope: Scope) -> str:
    return f"_For{scope.name.title()}"


def _typed_dict(name: str, base: str, specs: dict[str, Spec]) -> str:
    fields = "".join(f"    {keyword}: {_type_of(spec)}\n" for keyword, spec in specs.items())
    return f"class {name}({base}, total=False):\n{fields}"


def _type_of(spec: Spec) -> str:
    one = _TYPES.get(spec.metavar, "str")
    if one in ("Any", "bool"):
        return one
    return f"{one} | Iterable[{one}] | None" if spec.repeats else f"{one} | None"


if __name__ == "__main__":
    STUB.write_text(signatures(), newline="\n")
