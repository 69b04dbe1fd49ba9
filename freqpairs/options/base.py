"""How options are declared, checked and recorded."""

from collections.abc import Collection, Mapping
from dataclasses import Field, dataclass, field, fields
from enum import IntEnum
from fractions import Fraction
from typing import Any, ClassVar, NamedTuple, Self, dataclass_transform

from freqpairs.errors import UsageError, excerpt, redact
from freqpairs.options import values


class Scope(IntEnum):
    """How far a command goes with its input. It takes the shared options of its own scope, and of those before it."""

    NOTHING = 0
    ROWS = 1  # It reads rows of items, as carts are.
    BASKETS = 2  # It makes baskets of them, and counts their items.
    PAIRS = 3  # It lists pairs.
    RULES = 4  # Its pairs lead from one item to another.


class Spec(NamedTuple):
    """What is declared of one option."""

    group: str  # its heading in --help
    help: str
    parse: values.Parser
    metavar: str | None
    repeats: bool
    scope: Scope


def option(
    group: str,
    help: str,
    parse: values.Parser = values.flag,
    metavar: str | None = None,
    *,
    default: Any = None,
    scope: Scope = Scope.NOTHING,
) -> Any:
    """Declare an option, as a field of an `OptionSet`. One whose default is `()` can be repeated."""
    spec = Spec(group, help, parse, metavar, default == (), scope)
    return field(default=False if parse is values.flag else default, metadata={"spec": spec})


def spelled(name: str) -> str:
    """A field's name as the command line has it."""
    return "--" + name.rstrip("_").replace("_", "-")


def field_name(name: str, known: Collection[str]) -> str:
    """A name that Python keeps for itself, such as `from`, has an underscore after it."""
    plain = name.lstrip("-").replace("-", "_")
    return f"{plain}_" if f"{plain}_" in known else plain


@dataclass_transform(frozen_default=True, eq_default=False)
class OptionSet:
    """Checked options. A subclass declares each as a field, with `option`, and becomes a frozen dataclass."""

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]

    def __init_subclass__(cls) -> None:
        # For so many fields, `__eq__`, `__hash__` and `__repr__` would add milliseconds to every start.
        dataclass(frozen=True, eq=False, repr=False)(cls)

    @classmethod
    def specs(cls) -> dict[str, Spec]:
        return {each.name: each.metadata["spec"] for each in fields(cls)}

    @classmethod
    def parse(cls, raw_values: Mapping[str, Any]) -> Self:
        options = cls(**parse_values(raw_values, cls.specs())).with_defaults()
        options.check()
        return options

    def with_defaults(self) -> Self:
        """Settle the defaults that depend on other options."""
        return self

    def check(self) -> None:
        """Refuse options that do not go together."""

    def exclusive(self, name: str, *others: str) -> None:
        """Refuse the first option beside any of the others."""
        for other in others:
            if getattr(self, name) and getattr(self, other):
                raise UsageError(f"{spelled(name)} and {spelled(other)} do not go together; drop one")

    def needs(self, needed: str, *dependents: str) -> None:
        """Refuse any of the `dependents` without the option that is `needed`."""
        for name in dependents:
            if getattr(self, name) and not getattr(self, needed):
                raise UsageError(f"{spelled(name)} needs {spelled(needed)}")

    def recorded(self) -> dict[str, Any]:
        """The options that differ from their defaults, for the summary: as JSON values, with no credentials."""

        def plain(value: Any) -> Any:
            if isinstance(value, dict):
                return dict.fromkeys(value, "***")
            if isinstance(value, tuple):
                return list(map(plain, value))
            if isinstance(value, Fraction):
                return float(value)
            if isinstance(value, str):
                return redact(value)
            return value

        chosen = ((each, getattr(self, each.name)) for each in fields(self))
        return {
            each.name: plain(value)
            for each, value in chosen
            if type(value) is not type(each.default) or value != each.default
        }


def parse_values(raw_values: Mapping[str, Any], specs: Mapping[str, Spec]) -> dict[str, Any]:
    """Check each value by itself. None stands for the default."""
    parsed = {}
    for name, value in raw_values.items():
        if name not in specs:
            raise unknown_option(name, specs)
        if value is None:
            continue
        try:
            parsed[name] = specs[name].parse(value)
        except ValueError as wanted:
            # The value of a --read-option may be a password.
            got = "" if name == "read_option" else f", but got {excerpt(value)}"
            raise UsageError(f"{spelled(name)} must be {wanted}{got}") from None
    return parsed


def unknown_option(name: str, known: Collection[str]) -> UsageError:
    message = f"there is no option {excerpt(name)}"
    if close := closest_option(name, known):
        message += f"; did you mean {spelled(close)}?"
    return UsageError(message)


def closest_option(name: str, known: Collection[str]) -> str | None:
    import difflib  # Only a mistake needs it.

    matches = difflib.get_close_matches(field_name(name, known), known, 1)
    return matches[0] if matches else None
