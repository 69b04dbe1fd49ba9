"""Turn a command line into a checked request, before anything heavy is imported."""

import argparse
import contextlib
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, NoReturn

from freqpairs.cli.job_file import read_job_file
from freqpairs.commands import ALL_OPTIONS, COMMANDS, require_own_options
from freqpairs.commands.base import Command, CountingCommand, StoredResultCommand
from freqpairs.errors import UsageError, excerpt, printable, redact
from freqpairs.io.output.standard_output import print_text
from freqpairs.measures import OPTIONAL_MEASURES
from freqpairs.options import Options
from freqpairs.options.base import OptionSet, Spec, parse_values, spelled
from freqpairs.options.output import JobOptions, WriteOptions

# Each set holds ways of saying one thing. If the command line has one of them, it replaces the job file's.
_ALTERNATIVES = (
    {"min_count", "min_support"},
    {"since", "last"},
    {"input", "table"},
    {"output", "output_file", "output_table"},
)


class Request(NamedTuple):
    """All that a command line and its job file ask for."""

    command: Command[Any]
    inputs: tuple[str, ...]  # These hold the baskets, or for `suggest` the carts.
    options: Options
    write: WriteOptions
    job: JobOptions
    stored_result: str | None = None
    notice: str | None = None


class _Parser(argparse.ArgumentParser):
    """Raises an error where argparse would exit, and prints as the rest of the program does."""

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{printable(redact(message))}. See {self.prog} --help")

    def print_help(self, file: Any = None) -> None:
        print_text(self.format_help())


class _Once(argparse.Action):
    """Stores an option that takes one value. If it gets two, either may be meant, so the last must not win."""

    def __call__(
        self, parser: argparse.ArgumentParser, namespace: argparse.Namespace, values: Any, option_string: Any = None
    ) -> None:
        earlier = getattr(namespace, self.dest, values)
        if earlier != values:
            both = f"{excerpt(redact(earlier))} and {excerpt(redact(values))}"
            remedy = "Join the conditions with AND" if self.metavar == "SQL" else "Drop one"
            raise UsageError(f"{option_string} takes one value, but got {both}. {remedy}")
        setattr(namespace, self.dest, values)


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib import metadata  # It is slow to load.

        version = "(not installed)"  # It may have been shipped as a zip.
        with contextlib.suppress(metadata.PackageNotFoundError):
            version = metadata.version("freqpairs")
        print_text(f"freqpairs {version}\n")
        parser.exit()


def parse_arguments(argv: Sequence[str]) -> Request:
    """Read the command and its options, and refuse what is wrong with them whatever the input holds."""
    command = COMMANDS[_main_parser().parse_args(argv[:1]).command]
    values = _raw_options(command, argv[1:])
    inputs = tuple(values.pop("input", ()))
    job = JobOptions.parse(_values_for(JobOptions, values))
    write = _write_options(job, _values_for(WriteOptions, values))
    keywords = _with_sorting_measure(_values_for(command.option_set, values), command, job.sort_by)
    request = Request(command, inputs, command.option_set.parse(keywords), write, job)

    if isinstance(command, StoredResultCommand):
        if len(inputs) != 1 or not inputs[0]:
            raise UsageError(f"{command.name} takes one result: the folder that a run wrote with --output")
        command.check_job(request.options, job)
        request = request._replace(inputs=job.carts, stored_result=inputs[0])
    else:
        request.options.require_input(inputs)

    if isinstance(command, CountingCommand) and command.default_threshold and not request.options.has_threshold:
        if job.writes_rows:
            raise UsageError(
                "to write output, give --min-count, --min-support or --top. To choose, run freqpairs profile"
            )
        options = command.option_set.parse({**keywords, **command.default_threshold})
        request = request._replace(options=options, notice=command.default_threshold_notice)
    return request


def _write_options(job: JobOptions, values: Mapping[str, Any]) -> WriteOptions:
    if job.output:
        return WriteOptions.for_folder(job.output, values)
    if job.output_file:
        return WriteOptions.for_file(job.output_file, values)
    options = WriteOptions.parse(values)
    unused = options.recorded().keys() - {"overwrite"}
    if unused:
        raise UsageError(f"{spelled(min(unused))} needs --output, the folder to write to, or --output-file")
    return options


def _raw_options(command: Command[Any], words: Sequence[str]) -> dict[str, Any]:
    """Collect the unchecked values from the command line, and from the job file that it may name."""
    parser = command_parser(command)
    # Argparse would only say that an option is unknown. This says whose it is, or which one is spelled like it.
    before_inputs = words[: words.index("--")] if "--" in words else words
    names = [word.partition("=")[0] for word in before_inputs if word.startswith("--")]
    require_own_options(
        command, (name for name in names if " " not in name and name not in parser._option_string_actions)
    )

    values = vars(parser.parse_intermixed_args(words))
    job_file, variables = values.pop("config", None), values.pop("var", [])
    if job_file:
        return _combined(command, read_job_file(job_file, variables, ALL_OPTIONS), values)
    if variables:
        raise UsageError("--var fills in a job file, so it needs --config")
    return values


def _with_sorting_measure(keywords: dict[str, Any], command: Command[Any], sort_by: str | None) -> dict[str, Any]:
    """To sort by a measure is to ask for its column."""
    if not sort_by or "measures" not in command.keywords():
        return keywords
    name = re.sub(r"(_ab|_ba)?(_base|_focus)?(:asc|:desc)?$", "", sort_by)
    if name not in OPTIONAL_MEASURES:
        return keywords
    asked = parse_values({"measures": keywords.get("measures", ())}, ALL_OPTIONS)["measures"]
    return keywords | {"measures": [*asked, name]}


def _values_for(option_set: type[OptionSet], values: Mapping[str, Any]) -> dict[str, Any]:
    names = option_set.specs()
    return {name: value for name, value in values.items() if name in names}


def _combined(command: Command[Any], from_file: dict[str, Any], from_command_line: dict[str, Any]) -> dict[str, Any]:
    """The command line wins. One job file can serve several commands, so each takes only its own options from it."""
    values = {name: value for name, value in from_command_line.items() if value != []}
    wanted = {"input", *command.options()}
    for names in _ALTERNATIVES:
        if names & values.keys():
            wanted -= names
    if not command.takes_output_from(from_file):
        wanted -= {name for name, spec in ALL_OPTIONS.items() if spec.group == "output"}
    return {name: value for name, value in from_file.items() if name in wanted} | values


def command_parser(command: Command[Any]) -> argparse.ArgumentParser:
    if isinstance(command, StoredResultCommand):
        usage, metavar, inputs = "RESULT", "RESULT", "the folder that a run wrote, on any filesystem that Spark reads"
    else:
        usage, metavar, inputs = (
            "INPUT...",
            "INPUT",
            "files, folders or globs on any filesystem that Spark reads, or - for standard input",
        )
    parser = _Parser(
        prog=f"freqpairs {command.name}",
        usage=f"%(prog)s {usage} [options]",
        description=f"{command.verb} {command.gives}.",
        argument_default=argparse.SUPPRESS,
        allow_abbrev=False,
    )
    parser.add_argument("input", nargs="*", metavar=metavar, help=inputs)
    headings = dict.fromkeys(spec.group for spec in (Options.specs() | ALL_OPTIONS).values())
    groups = {heading: parser.add_argument_group(heading) for heading in headings}
    for name, spec in command.options().items():
        _add_option(groups[spec.group], name, spec)
    groups["job"].add_argument(
        "--config", metavar="FILE.toml", action=_Once, help="take options from this job file; the command line wins"
    )
    groups["job"].add_argument("--var", metavar="NAME=VALUE", action="append", help="fill in ${NAME} in the job file")
    return parser


def _add_option(group: argparse._ArgumentGroup, name: str, spec: Spec) -> None:
    help = spec.help.replace("%", "%%")
    if not spec.metavar:
        group.add_argument(spelled(name), action="store_true", help=help)
        # Its opposite turns off what a job file turns on.
        opposite = name.removeprefix("no_") if name.startswith("no_") else f"no_{name}"
        group.add_argument(spelled(opposite), dest=name, action="store_false", help=argparse.SUPPRESS)
    elif spec.repeats:
        group.add_argument(spelled(name), dest=name, metavar=spec.metavar, action="append", help=help)
    else:
        group.add_argument(spelled(name), dest=name, metavar=spec.metavar, action=_Once, help=help)


def _main_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="freqpairs",
        usage="%(prog)s COMMAND INPUT... [options]",
        description="Find, exactly, the item pairs that often occur together.\n\ncommands:\n"
        + "\n".join(f"  {name:<11}{command.gives}" for name, command in COMMANDS.items()),
        epilog="For a command's options: freqpairs COMMAND --help",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND", help=argparse.SUPPRESS)
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    return parser
