"""A finished count, whichever command asked for it, and how it is published."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import pyarrow as pa

from freqpairs import summary as summaries
from freqpairs.analysis.profile import Shape
from freqpairs.backends.base import Backend
from freqpairs.backends.paths import Path
from freqpairs.io.cleaning import Cleaning
from freqpairs.io.output.publish import Destination
from freqpairs.io.output.write import Seal, cannot_write, write_rows
from freqpairs.io.source import Source
from freqpairs.options import Options, WriteOptions
from freqpairs.stages.result_rows import ResultRows
from freqpairs.summary import Summary

if TYPE_CHECKING:
    from freqpairs.spark.publish_table import TableDestination

log = logging.getLogger("freqpairs")


@dataclass(frozen=True)
class Found:
    rows: ResultRows
    items: Callable[[], pa.Table]
    summary: Summary
    source: Source
    options: Options
    cleaning: Cleaning
    shape: Shape | None = None

    @property
    def backend(self) -> Backend:
        return self.rows.backend

    def publish(self, destination: Destination, options: WriteOptions) -> Summary:
        try:
            with self.backend.stage("write"), destination.draft() as folder:
                started = time.perf_counter()
                seal = write_rows(self.rows, folder, options, destination)
                seconds = self.summary.seconds | {"write": round(time.perf_counter() - started, 3)}
                summary = replace(self.summary, seconds=seconds, options=self.summary.options | options.recorded())
                summary = destination.run_on_host(partial(_finish, folder, seal, summary))
                for notice in summary.notices[len(self.summary.notices) :]:
                    log.warning("%s", notice)
        except OSError as error:
            raise cannot_write(destination.path.parent, error) from None
        return summary

    def publish_table(self, destination: "TableDestination") -> None:
        with self.backend.stage("write"):
            destination.publish(self.rows, self.summary)


def _finish(folder: Path, seal: Seal, summary: Summary) -> Summary:
    output, notices = seal(), list(summary.notices)
    if escaped := output.get("csv_escaped_cells"):
        notices.append(
            f"{escaped:,} cells that a spreadsheet would run as formulas, or that start with an apostrophe, got a "
            "leading apostrophe. To write them as they are, give --csv-verbatim"
        )
    summary = replace(summary, output=output, notices=notices)
    (folder / summaries.FILE_NAME).write(summary.to_json().encode())
    return summary


def table_destination(name: str, options: Options, backend: Backend, overwrite: bool) -> "TableDestination":
    spark = backend.spark("a catalog table")
    from freqpairs.spark.publish_table import TableDestination

    with backend.stage("find input", quiet=True):
        return TableDestination(spark, name, options.table, overwrite=overwrite)
