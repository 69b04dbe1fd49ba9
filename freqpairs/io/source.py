"""What the user named as input, and which kind of `Input` reads it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from freqpairs.backends.base import Backend
from freqpairs.errors import UsageError, printable, redact
from freqpairs.io.cluster import cluster_of
from freqpairs.io.file_input import FileInput
from freqpairs.io.files.input_files import FILE_FORMATS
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

    def __repr__(self) -> str:
        return f"Source({', '.join(map(redact, self.locations or [str(self.options.get('table'))]))})"

    def open(self, options: Options, tuning: Tuning, backend: Backend) -> Input:
        name = printable(redact(", ".join(self.locations[:3]) or options.table or options.format or ""))
        found: Input
        if self.frame is not None and not is_spark_frame(self.frame):
            from freqpairs.io.memory_input import MemoryInput

            found = MemoryInput(self.frame, options, tuning, backend)
        elif self.locations and options.format in (None, *FILE_FORMATS):
            found = FileInput(self.locations, name, options, tuning, backend)
        else:
            found = cluster_of(backend, self._need(options)).open_source(self, name or "the DataFrame", options, tuning)
        for option in () if found.is_text else _TEXT_ONLY:
            if getattr(options, option):
                raise UsageError(f"{spelled(option)} is for text files, and {found.name} is not one")
        return found

    def stored_at(self, options: Options, backend: Backend) -> list[str]:
        """Where the input is, so that no output replaces it or lands inside it."""
        if self.locations or not (self.frame is None or is_spark_frame(self.frame)):
            return list(self.locations)
        return cluster_of(backend, self._need(options)).source_locations(self, options)

    def _need(self, options: Options) -> str:
        if self.frame is not None:
            return "a Spark DataFrame"
        return "a catalog table" if options.table else f"the source {printable(options.format or '')}"


def is_spark_frame(data: object) -> bool:
    return hasattr(type(data), "sparkSession")
