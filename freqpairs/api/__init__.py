"""The library: a function for each command that counts, and `read` and `load`.

The keywords are the command line's options, with underscores. Given Spark's data, a function runs on that Spark and
leaves its settings as it found them. Given anything else, it runs in this process.
"""

import inspect
import os
from collections.abc import Callable, Iterable
from typing import Any

from freqpairs.api.arguments import Path, as_keywords, library_errors, locations_of, run_of
from freqpairs.api.results import Result, result_of
from freqpairs.commands import COUNTING_COMMANDS, LIBRARY_KEYWORDS
from freqpairs.commands.base import Command, CountingCommand
from freqpairs.commands.loading import load_answer
from freqpairs.commands.profile import Profile
from freqpairs.errors import UsageError
from freqpairs.io.run import Run, new_run
from freqpairs.io.source import Source
from freqpairs.options import LOOKUP_OPTIONS, Options
from freqpairs.options.base import parse_values
from freqpairs.pipeline.answer import Answer
from freqpairs.pipeline.restarting import first_backend, released_on_failure, run_to_the_end
from freqpairs.spark.launch import backend_of


def read(spark: Any, *paths: Path | Iterable[Path], **options: Any) -> Source:
    """Name files, folders, globs or a `table=`, to be read on this Spark session as the command line reads them.

    Options, such as `basket_col` or `encoding`, can be given here or to `mine`.
    """
    with library_errors():
        backend = backend_of(spark)
        source = Source(locations_of(paths), session=spark, options=options)
        # The tables about items may be frames, which are looked at only when they are used.
        parse_values({name: value for name, value in options.items() if name not in LOOKUP_OPTIONS}, LIBRARY_KEYWORDS)
        finding = Options.parse({name: options.get(name) for name in ("format", "table", "read_option")})
        finding.require_input(source.locations)
        with backend.stage("find input", quiet=True):
            # This opens it only so that a missing input fails here.
            source.open(finding, new_run(source, finding, backend).tuning, backend)
        return source


def load(path: Path, *, spark: Any = None) -> Any:
    """Open a folder that a run wrote, as the result of its command. It needs neither the input nor Java.

    Its tables are Arrow's, or DataFrames of the session `spark`.
    """
    source = Source(session=spark)
    with library_errors():
        run = new_run(source, Options(), first_backend(source))
        answer = run_to_the_end(lambda run: load_answer(os.fsdecode(path), run.backend, spark), run)
    return result_of(answer)


def _function_of(command: CountingCommand[Any]) -> Callable[..., Result]:
    def count(run: Run[Any]) -> Answer:
        with released_on_failure(run.backend):
            return command.run(run)

    def function(data: Any, **options: Any) -> Result:
        with library_errors():
            run = run_of(command, data, options)
            if command.default_threshold and not run.options.has_threshold:
                raise UsageError(
                    "give --min-count, --min-support or --top. To choose a threshold, call freqpairs.profile"
                )
            return result_of(run_to_the_end(count, run))

    function.__name__ = function.__qualname__ = command.name
    function.__module__ = "freqpairs"
    function.__doc__ = type(command).__doc__
    return _with_keywords(function, command)


def _with_keywords(function: Callable[..., Any], command: Command[Any]) -> Callable[..., Any]:
    """Show a command's options in the function's signature and docstring, in place of `**options`."""
    specs, defaults = command.keywords(), command.option_set()
    signature = inspect.signature(function)
    *positional, _ = signature.parameters.values()
    keywords = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=getattr(defaults, name)) for name in specs
    ]
    function.__signature__ = signature.replace(parameters=[*positional, *keywords])  # type: ignore[attr-defined]
    lines = "\n".join(f"    {name}: {as_keywords(spec.help)}" for name, spec in specs.items())
    function.__doc__ = f"{inspect.cleandoc(function.__doc__ or '')}\n\nKeywords:\n{lines}"
    return function


FUNCTIONS = {
    "load": load,
    "read": _with_keywords(read, Profile()),
    **{name: _function_of(command) for name, command in COUNTING_COMMANDS.items()},
}
