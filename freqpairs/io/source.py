"""What the user named as input, and which kind of `Input` reads it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from freqpairs.backends.base import Backend
from freqpairs.errors import UsageError, printable, redact
from freqpairs.io.cluster import cluster_of
from freqpairs.io.columns import find_column
from freqpairs.io.file_input import FileInput
from freqpairs.io.files.input_files import FILE_FORMATS
from freqpairs.io.files.listing import list_files
from freqpairs.io.files.standard_input import StandardInput
from freqpairs.io.row_filters import condition_of
from freqpairs.io.tables import Input
from freqpairs.options import Options
from freqpairs.options.base import spelled
from freqpairs.stages.tuning import Tuning

_TEXT_ONLY = "lines", "separator", "no_header", "skip_lines", "skip_cols", "decimal_comma"


@dataclass(frozen=True)
class Source:
    """Files, folders, globs, a catalog table or a frame, and how to read them. Nothing is read until it is mined."""

    locations: tuple[str, ...] = ()
    frame: Any = None  # Spark's, pandas', Polars' or Arrow's
    session: Any = None  # the caller's Spark session, if the run is to be there
    options: Mapping[str, Any] = field(default_factory=dict)  # the keywords that were given to `freqpairs.read`
    lookup_frames: Mapping[str, Any] = field(default_factory=dict)  # by the option that they were given for
    standard_input: StandardInput | None = None  # This is set if the command line's only location is `-`.

    def __repr__(self) -> str:
        return f"Source({', '.join(map(redact, self.locations or [str(self.options.get('table'))]))})"

    def open(self, options: Options, tuning: Tuning, backend: Backend) -> Input:
        """Find the input, and refuse the options that do not suit its format."""
        opened = self._input(options, tuning, backend)
        if not opened.is_text:
            for option in _TEXT_ONLY:
                if getattr(options, option):
                    raise UsageError(f"{spelled(option)} is for text files, and {opened.name} is not one")
        condition = condition_of(options)
        if condition:
            condition.refuse_misread_columns(partial(_column_named, opened))
        return opened

    def stored_at(self, options: Options, backend: Backend) -> list[str]:
        """Where the input is, so that no output replaces it or lands inside it."""
        if self.standard_input:
            return self.standard_input.redirected_from()
        if self.locations or self._is_in_memory:
            return list(self.locations)
        return cluster_of(backend, self._reason_for_spark(options)).source_locations(self, options)

    @property
    def _is_in_memory(self) -> bool:
        return self.frame is not None and not is_spark_frame(self.frame)

    def _input(self, options: Options, tuning: Tuning, backend: Backend) -> Input:
        if self._is_in_memory:
            from freqpairs.io.frames.memory_input import MemoryInput  # The command line never needs it.

            return MemoryInput(self.frame, options, tuning, backend)
        if self.standard_input:
            return self._piped_input(self.standard_input, options, tuning, backend)
        name = printable(redact(", ".join(self.locations[:3]) or options.table or options.format or ""))
        if self.locations and options.format in (None, *FILE_FORMATS):
            return FileInput(list_files(backend, self.locations, format=options.format), name, options, tuning, backend)
        cluster = cluster_of(backend, self._reason_for_spark(options))
        return cluster.open_source(self, name or "the DataFrame", options, tuning)

    def _piped_input(self, piped: StandardInput, options: Options, tuning: Tuning, backend: Backend) -> Input:
        is_file_format = options.format in (None, *FILE_FORMATS)
        if not backend.tasks_run_here and (not is_file_format or options.read_option or tuning.spark_reads):
            raise UsageError(
                "this input needs Spark's own reader, which cannot reach standard input from a cluster. Save it where "
                "the executors can read it, and name that file"
            )
        if is_file_format:
            return FileInput([piped.file], piped.file.shown, options, tuning, backend)
        cluster = cluster_of(backend, self._reason_for_spark(options))
        return cluster.open_source(replace(self, locations=(piped.file.uri,)), piped.file.shown, options, tuning)

    def _reason_for_spark(self, options: Options) -> str:
        if self.frame is not None:
            return "a Spark DataFrame"
        return "a catalog table" if options.table else f"the source {printable(options.format or '')}"


def _column_named(opened: Input, text: str) -> str | None:
    columns = opened.schema().names
    index = find_column(text, columns, opened.name)
    return None if index is None else columns[index].strip()


def is_spark_frame(data: object) -> bool:
    return hasattr(type(data), "sparkSession")
