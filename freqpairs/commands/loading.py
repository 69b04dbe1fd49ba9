"""Open a stored result as the answer of the command that wrote it."""

from dataclasses import replace
from typing import Any

from freqpairs.backends.base import Backend
from freqpairs.commands import COMMANDS
from freqpairs.commands.base import Command, CountingCommand
from freqpairs.errors import UsageError, excerpt
from freqpairs.io.source import Source
from freqpairs.options import Options
from freqpairs.options.base import parse_values
from freqpairs.pipeline.answer import Answer
from freqpairs.pipeline.stored import StoredResult

# The options that say what a result's columns are and what they mean.
_SHAPING = "measures", "rank_by", "segment_col", "focus", "labels", "value_col", "fill", "nested", "within", "ordered"
# Releases up to 0.2.0 did not record their default ranking.
_UNRECORDED = {"rank_by": "llr"}


def load_answer(location: str, backend: Backend, session: object = None) -> Answer:
    """All rows are read and checked now, as a later run may replace the folder."""
    with backend.stage("read result", quiet=True):
        stored = StoredResult(backend, location)
        if stored.summary.command not in COMMANDS:
            raise UsageError(
                f"the result comes from the unknown command {excerpt(stored.summary.command)}. If a newer freqpairs "
                "wrote it, upgrade. Otherwise write it again, to a new folder"
            )
        command = COMMANDS[stored.summary.command]
        with stored.reading():
            options = _shaping_options(command, stored.summary.options)
            schema = stored.recorded_schema()
            if schema is None:
                if not isinstance(command, CountingCommand):
                    raise ValueError("its summary lacks the columns")
                schema = stored.inferred_schema(command.columns(options).schema, options.segment_col)
            order = command.sort_order(options, schema)
        rows = stored.rows(schema, order, check_count=command.summary_counts_rows)
    # It is made from the folder alone, so the options that name tables are left out.
    options = replace(options, labels=None)
    return Answer(rows, stored.summary_for_rewriting(schema), Source((location,), session=session), options)


def _shaping_options(command: Command[Any], recorded: dict[str, Any]) -> Options:
    known = command.option_set.specs()
    shaping = {name: value for name, value in (_UNRECORDED | recorded).items() if name in _SHAPING and name in known}
    try:
        options: Options = command.option_set(**parse_values(shaping, known))
    except UsageError as error:
        raise ValueError(f"in its summary, {error}") from None
    return options
