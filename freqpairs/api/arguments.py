"""From what a caller gives the library to a run, and from the run's errors back to the caller's words."""

import contextlib
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from freqpairs.api.data import holds_matrix, lookup_frame, source_of
from freqpairs.commands import LIBRARY_KEYWORDS, require_own_options
from freqpairs.commands.base import Command, OptionsT
from freqpairs.errors import FreqpairsError, UsageError, rename_options
from freqpairs.io.frames.conversion import is_collection
from freqpairs.io.run import Run, new_run
from freqpairs.options import LOOKUP_OPTIONS
from freqpairs.options.base import spelled
from freqpairs.options.output import WriteOptions
from freqpairs.pipeline.restarting import first_backend

Path = str | os.PathLike[str]

_KEYWORD_OF_OPTION = {spelled(name): name for name in (*LIBRARY_KEYWORDS, *WriteOptions.specs())}


def as_keywords(message: str) -> str:
    """Name the options in a message as the library's callers write them.

    >>> as_keywords("Raise --min-count, or use spark-submit --archives")
    'Raise min_count, or use spark-submit --archives'
    """
    return rename_options(message, _KEYWORD_OF_OPTION)


@contextlib.contextmanager
def library_errors() -> Iterator[None]:
    """Messages are written for the command line. A caller of the library gets them with its own keywords."""
    try:
        yield
    except FreqpairsError as error:
        raise error.reworded(as_keywords) from None


def run_of(command: Command[OptionsT], data: Any, keywords: Mapping[str, Any]) -> Run[OptionsT]:
    one_hot = keywords.get("one_hot") is True
    source = source_of(data, command.name, one_hot=one_hot)
    if holds_matrix(data, one_hot=one_hot):  # It has become lists of items by now.
        keywords = {**keywords, "one_hot": None}
    values = {name: value for name, value in {**source.options, **keywords}.items() if _is_given(name, value)}
    require_own_options(command, values, among=LIBRARY_KEYWORDS)
    # Options travel to the tasks, and frames cannot. So the source holds the frames, and the options only their kinds.
    frames = {name: lookup_frame(name, values.get(name)) for name in LOOKUP_OPTIONS}
    frames = {name: frame for name, frame in frames.items() if frame is not None}
    options = command.option_set.parse(values | {name: type(values[name]).__name__ for name in frames})
    if source.frame is None:
        options.require_input(source.locations)
    elif options.table or options.format or options.read_option:
        raise UsageError("--table, --format and --read-option belong to freqpairs.read, not to a DataFrame")
    return new_run(replace(source, lookup_frames=frames), options, first_backend(source))


def locations_of(paths: Iterable[Path | Iterable[Path]]) -> tuple[str, ...]:
    """Each of `paths` is a path, or several."""
    locations: list[str] = []
    for path in paths:
        locations += map(os.fsdecode, [path] if isinstance(path, str | os.PathLike) else path)
    return tuple(locations)


def _is_given(name: str, value: Any) -> bool:
    """None stands for the default, unless the keyword is misspelt. So does an empty list of ids or of labels."""
    if name in ("exclude_items", "labels") and (is_collection(value) or isinstance(value, Mapping)):
        return len(value) > 0
    return value is not None or name not in LIBRARY_KEYWORDS
