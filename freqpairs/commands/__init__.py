"""The commands, a file for each. The command line and the library are both made from this list.

A command's file imports NumPy and Arrow only inside its methods, so that `--help` and errors in options are instant.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from freqpairs.commands import compare, evaluate, mine, profile, recommend, report, rules, suggest
from freqpairs.commands.base import Command, CountingCommand
from freqpairs.errors import UsageError, in_words
from freqpairs.options.base import Spec, field_name, spelled, unknown_option

_IN_ORDER: list[Command[Any]] = [
    mine.Mine(),
    rules.Rules(),
    recommend.Recommend(),
    evaluate.Evaluate(),
    compare.Compare(),
    profile.Profile(),
    suggest.Suggest(),
    report.Report(),
]
COMMANDS = {command.name: command for command in _IN_ORDER}
COUNTING_COMMANDS = {command.name: command for command in _IN_ORDER if isinstance(command, CountingCommand)}
ALL_OPTIONS = {name: spec for command in _IN_ORDER for name, spec in command.options().items()}
LIBRARY_KEYWORDS = {name: spec for command in _IN_ORDER for name, spec in command.keywords().items()}


def require_own_options(command: Command[Any], names: Iterable[str], among: Mapping[str, Spec] = ALL_OPTIONS) -> None:
    """Refuse an option that the command does not take, and say which commands do."""
    accepted = command.options()
    for name in names:
        field = field_name(name, among)
        if field not in among:
            raise unknown_option(name, among)
        if field not in accepted:
            owners = [other.name for other in _IN_ORDER if field in other.options()]
            raise UsageError(f"{spelled(field)} belongs to {in_words(owners)}, not to {command.name}")


def require_report(name: str) -> None:
    """Refuse to report on the result of a command that has no report."""
    if not COMMANDS[name].has_report:
        others = [command.name for command in COUNTING_COMMANDS.values() if command.has_report]
        raise UsageError(f"{name} finds no pairs to report on. Use --report with {in_words(others, 'or')}")
