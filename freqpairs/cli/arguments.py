"""Turn a command line into a checked request, before anything heavy is imported."""

import argparse
import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn

from freqpairs.cli.job_file import read_job_file
from freqpairs.cli.standard_output import print_text
from freqpairs.errors import UsageError, excerpt, printable, redact
from freqpairs.options import LISTS, Options, WriteOptions, require_input, values
from freqpairs.options.base import COMMANDS, COUNTING, OptionSet, Spec, option, spelled, unknown_option

DEFAULT_TOP = 20
DEFAULT_LIST_COUNT = 2
_VERBS = {"report": "Write", "evaluate": "Measure"}


# fmt: off
@dataclass(frozen=True)
class JobOptions(OptionSet):
    """The options that the library has no use for."""

    output: str | None = option(
        "output", "write the result to this folder (default: print a table)", values.text, "DIR")
    output_table: str | None = option(
        "output", "write the result to this catalog table", values.text, "NAME")
    report: str | None = option(
        "output", "write a page of charts", values.text, "FILE.html",
        commands=("mine", "rules", "recommend", "evaluate", "report"))
    show: int | None = option(
        "output", "how many rows to print (default: 50, or all of --top)", values.count(1_000_000), "N")
    sort_by: str | None = option(
        "output", "sort the printed rows by this column: numbers from the highest, or add :asc or :desc", values.text,
        "COLUMN", commands=("mine", "rules", "recommend", "evaluate", "suggest"))
    carts: tuple[str, ...] = option(
        "source", "the carts: a file, folder or glob; can be repeated", values.many(values.text), "FILE", default=(),
        commands=("suggest",))
    master: str | None = option(
        "job", "run on this Spark master, such as local[*] (default: in this process)", values.text, "URL",
        commands=tuple(COMMANDS))
    remote: str | None = option(
        "job", "run on this Spark Connect server, where the paths then are", values.text, "sc://HOST",
        commands=tuple(COMMANDS))
    verbose: bool = option(
        "job", "show Spark's own log", commands=tuple(COMMANDS))
# fmt: on


class Request(NamedTuple):
    command: str
    inputs: tuple[str, ...]
    options: Options
    write: WriteOptions
    job: JobOptions
    notices: tuple[str, ...] = ()


_SETS = Options, WriteOptions, JobOptions
SPECS = {name: spec for each in _SETS for name, spec in each.specs().items()}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{printable(redact(message))}. See {self.prog} --help")

    def print_help(self, file: Any = None) -> None:
        print_text(self.format_help())


class _Once(argparse.Action):
    """A column that is named twice was most likely meant as two columns, so the last must not win in silence."""

    def __call__(
        self, parser: argparse.ArgumentParser, given: argparse.Namespace, value: Any, name: Any = None
    ) -> None:
        if getattr(given, self.dest, value) != value:
            raise UsageError(
                f"{name} takes one column, but got {excerpt(getattr(given, self.dest))} and {excerpt(value)}"
            )
        setattr(given, self.dest, value)


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib import metadata  # slow to load

        version = "(not installed)"  # as when it is shipped as a zip
        with contextlib.suppress(metadata.PackageNotFoundError):
            version = metadata.version("freqpairs")
        print_text(f"freqpairs {version}\n")
        parser.exit()


def parse_arguments(argv: Sequence[str]) -> Request:
    command = _main_parser().parse_args(argv[:1]).command
    parser = command_parser(command)
    for word in argv[1 : argv.index("--") if "--" in argv else None]:
        name = word.partition("=")[0]
        if name.startswith("--") and " " not in name and name not in parser._option_string_actions:
            raise unknown_option(name, SPECS, command)
    given = vars(parser.parse_intermixed_args(argv[1:]))
    config, variables = given.pop("config", None), given.pop("var", [])
    if config:
        given = _over(read_job_file(config, variables, SPECS), given, command)
    elif variables:
        raise UsageError("--var fills in a job file, so it needs --config")

    inputs = given.pop("input", ())
    chosen = [{name: value for name, value in given.items() if name in each.specs()} for each in _SETS]
    job, write = JobOptions.parse(chosen[2], command), WriteOptions.parse(chosen[1], command)
    options = Options.parse(chosen[0], command)
    if command in COUNTING:
        require_input(inputs, options)
    else:
        _require_result(command, inputs, options, job)
    job.exclusive("output", "output_table")
    job.exclusive("master", "remote")
    if not job.output and (shaping := write.recorded().keys() - {"overwrite"}):
        raise UsageError(f"{spelled(min(shaping))} needs --output, the folder to write to")
    if command in SPECS["top"].commands and not options.has_threshold:
        if job.output or job.output_table:
            raise UsageError(
                "to write output, give --min-count, --min-support or --top. To choose, run freqpairs profile"
            )
        if command in LISTS:  # lists that were cut from the commonest pairs would not be those of a real run
            options = Options.parse(chosen[0] | {"min_count": DEFAULT_LIST_COUNT}, command)
            note = f"no threshold was given, so these are the lists for --min-count {DEFAULT_LIST_COUNT}"
            return Request(command, tuple(inputs), options, write, job, (note,))
        options = Options.parse(chosen[0] | {"top": DEFAULT_TOP}, command)
    return Request(command, tuple(inputs), options, write, job)


def _require_result(command: str, inputs: Sequence[str], options: Options, job: JobOptions) -> None:
    if len(inputs) != 1 or not inputs[0]:
        raise UsageError(f"{command} takes one result: the folder that a run wrote with --output")
    if command == "report" and not job.report:
        raise UsageError("report needs --report FILE.html, the page to write")
    if command == "suggest":
        if not (job.carts or options.table or options.read_option):
            raise UsageError("suggest needs --carts FILE, with --basket-col and --item-col")
        require_input(job.carts, options)


def command_parser(command: str) -> argparse.ArgumentParser:
    counts = command in COUNTING
    parser = _Parser(
        prog=f"freqpairs {command}",
        usage=f"%(prog)s {'INPUT...' if counts else 'RESULT'} [options]",
        description=f"{_VERBS.get(command, 'List')} {COMMANDS[command]}.",
        argument_default=argparse.SUPPRESS,
        allow_abbrev=False,
    )
    what = "files, folders or globs" if counts else "the folder that a run wrote"
    parser.add_argument(
        "input", nargs="*", metavar="INPUT" if counts else "RESULT", help=f"{what}, on any filesystem that Spark reads"
    )
    groups = {name: parser.add_argument_group(name) for name in dict.fromkeys(spec.group for spec in SPECS.values())}
    for name, spec in SPECS.items():
        if command in spec.commands:
            repeats = spec.repeats or (command, name) == ("evaluate", "rank_by")
            _add_option(groups[spec.group], name, spec._replace(repeats=repeats))
    groups["job"].add_argument(
        "--config", metavar="FILE.toml", help="take options from this job file; the command line wins"
    )
    groups["job"].add_argument("--var", metavar="NAME=VALUE", action="append", help="fill in ${NAME} in the job file")
    return parser


def _add_option(group: argparse._ArgumentGroup, name: str, spec: Spec) -> None:
    help = spec.help.replace("%", "%%")
    if spec.metavar:
        action = "append" if spec.repeats else _Once if name.endswith("_col") else "store"
        group.add_argument(spelled(name), dest=name, metavar=spec.metavar, action=action, help=help)
    else:
        group.add_argument(spelled(name), action="store_true", help=help)
        # To turn off what a job file turns on.
        opposite = name.removeprefix("no_") if name.startswith("no_") else f"no_{name}"
        group.add_argument(spelled(opposite), dest=name, action="store_false", help=argparse.SUPPRESS)


def _main_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="freqpairs",
        usage="%(prog)s COMMAND INPUT... [options]",
        description="Find, exactly, the item pairs that often occur together.\n\ncommands:\n"
        + "\n".join(f"  {name:<11}{what}" for name, what in COMMANDS.items()),
        epilog="For a command's options: freqpairs COMMAND --help",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND", help=argparse.SUPPRESS)
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    return parser


def _over(from_file: dict[str, Any], from_command_line: dict[str, Any], command: str) -> dict[str, Any]:
    """The command line wins, also over the file's other way of saying the same thing."""
    alternatives = [{"min_count", "min_support"}, {"since", "last"}, {"input", "table"}, {"output", "output_table"}]
    given = {name: value for name, value in from_command_line.items() if value != []}
    replaced = {name for names in alternatives if names & given.keys() for name in names}
    # Or a look at a job's data, or a test of its lists, would replace that job's result.
    if command == "profile" or (command == "evaluate" and "holdout" not in from_file):
        replaced |= {name for name, spec in SPECS.items() if spec.group == "output"}
    applies = {"input"} | {name for name, spec in SPECS.items() if command in spec.commands}
    return {name: value for name, value in from_file.items() if name in applies - replaced} | given
