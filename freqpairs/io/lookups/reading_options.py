"""Which options say how a table about items is read, and how its errors name them."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace

from freqpairs.errors import EmptyInput, UsageError, in_words, rename_options
from freqpairs.io.run import Run
from freqpairs.options import LOOKUP_READING_OPTIONS, Options
from freqpairs.options.base import spelled

# The option that gives each table's encoding.
_ENCODING_OPTION = {"labels": "label_encoding", "items": "items_encoding", "exclude_items": "items_encoding"}


def is_the_input(option: str, run: Run[Options]) -> bool:
    """Whether the order lines serve as their own table of items. Another sheet of their workbook does not count."""
    sheet = run.options.lookup_settings(option).get("sheet", run.options.sheet)
    return sheet == run.options.sheet and bool(set(run.lookup(option).locations) & set(run.source.locations))


def reading_options(option: str, run: Run[Options]) -> Options:
    """The options with which to open the table that `option` names."""
    options = Options(skip_bad_rows=run.options.skip_bad_rows, item_col=run.options.item_col)
    if is_the_input(option, run):
        shared = (*LOOKUP_READING_OPTIONS, "read_option")
        options = replace(options, **{name: getattr(run.options, name) for name in shared})
    options = replace(options, encoding=getattr(run.options, _ENCODING_OPTION[option]) or options.encoding)
    return replace(options, **run.options.lookup_settings(option))


@contextlib.contextmanager
def errors_about(option: str) -> Iterator[None]:
    """The readers' remedies name options of the input. Make them say what works for the table that `option` names."""
    own_names = {"--encoding": spelled(_ENCODING_OPTION[option]), "--where": "--partner-where"}
    try:
        yield
    except UsageError as error:
        renamed = error.reworded(lambda text: rename_options(text, own_names))
        message = renamed.args[0]
        named = [spelled(name) for name in LOOKUP_READING_OPTIONS if _names_option(message, spelled(name))]
        # An empty table is no reason to say that the input has no baskets.
        error_type = UsageError if isinstance(error, EmptyInput) else type(error)
        if not named:
            raise error_type(renamed.cause, renamed.remedy) from None
        table = spelled(option).removeprefix("--")
        settings = [f"--lookup-option {table}.{_as_setting(name)}" for name in named]
        raise error_type(message, f"For this table, write {in_words(named)} as {in_words(settings)}") from None


def _names_option(message: str, name: str) -> bool:
    return rename_options(message, {name: ""}) != message


def _as_setting(name: str) -> str:
    return f"{name.removeprefix('--')}={'true' if name == '--no-header' else 'VALUE'}"
