"""What every command gives, for the command line to print or publish and for the library to return."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import pyarrow as pa

from freqpairs.analysis.profile import Shape
from freqpairs.backends.base import Backend
from freqpairs.io.source import Source
from freqpairs.options import Options
from freqpairs.stages.result_rows import ResultRows
from freqpairs.summary import Summary

log = logging.getLogger("freqpairs")


@dataclass(frozen=True)
class Answer:
    rows: ResultRows
    summary: Summary
    # What it was made from, which no output may replace.
    source: Source
    options: Options
    # These two are not stored, so an answer that was loaded lacks them.
    items: Callable[[], pa.Table] | None = None
    shape: Shape | None = None

    @property
    def backend(self) -> Backend:
        return self.rows.backend

    def with_summary(self, **changes: Any) -> Self:
        return replace(self, summary=replace(self.summary, **changes))

    def log_notices(self) -> None:
        for notice in self.summary.notices:
            log.warning("%s", notice)
