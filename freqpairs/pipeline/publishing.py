"""Put an answer in a folder, a file or a table. A destination is checked before the counting, and filled after it."""

import logging
import time
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from freqpairs.backends.paths import Path
from freqpairs.io.cluster import cluster_of
from freqpairs.io.output.files import AtomicFile, result_file
from freqpairs.io.output.publish import Destination
from freqpairs.io.output.standard_output import StandardOutput
from freqpairs.io.output.write import FinishFolder, cannot_write, write_rows, write_sorted
from freqpairs.io.run import Run
from freqpairs.options import LOOKUP_OPTIONS, Options
from freqpairs.options.output import STANDARD_OUTPUT, WriteOptions
from freqpairs.pipeline.answer import Answer
from freqpairs.summary import FILE_NAME, Summary

if TYPE_CHECKING:
    from freqpairs.spark.writing.table import TableDestination

log = logging.getLogger("freqpairs")


def folder_destination(run: Run[Options], location: str, *other_inputs: str, overwrite: bool) -> Destination:
    """Check a folder for the result, which must lie apart from all that the run reads."""
    with run.backend.stage("find input", quiet=True):
        return Destination(run.backend.path(location), _input_paths(run, other_inputs), overwrite=overwrite)


def file_destination(
    run: Run[Options], location: str, options: WriteOptions, *other_inputs: str
) -> AtomicFile | StandardOutput:
    """Check a file on the driver's disk for the result, which must lie apart from all that the run reads."""
    if location == STANDARD_OUTPUT:
        return StandardOutput(options.output_format)
    with run.backend.stage("find input", quiet=True):
        return result_file(location, _input_paths(run, other_inputs), overwrite=options.overwrite)


def table_destination(run: Run[Options], name: str, *, overwrite: bool) -> "TableDestination":
    """Check a catalog table for the result."""
    backend = cluster_of(run.backend, "a catalog table")
    # PySpark is slow to load, and only a run that is on Spark comes this far.
    from freqpairs.spark.backend import SparkBackend
    from freqpairs.spark.writing.table import TableDestination

    assert isinstance(backend, SparkBackend)
    with backend.stage("find input", quiet=True):
        return TableDestination(backend, name, run.options.table, overwrite=overwrite)


def publish_folder(answer: Answer, destination: Destination, options: WriteOptions) -> Summary:
    """Write the rows and the summary, and put them in place. Return the summary as it was written."""
    try:
        with answer.backend.stage("write"), destination.draft() as draft:
            started = time.perf_counter()
            finish_folder = write_rows(answer.rows, draft, options, destination)
            seconds = answer.summary.seconds | {"write": round(time.perf_counter() - started, 3)}
            summary = replace(answer.summary, seconds=seconds, options=answer.summary.options | options.recorded())
            summary = destination.run_on_host(partial(_write_summary, draft, finish_folder, summary))
            for notice in summary.notices[len(answer.summary.notices) :]:
                log.warning("%s", notice)
    except OSError as error:
        raise cannot_write(destination.path.parent, error) from None
    return summary


def publish_file(answer: Answer, destination: AtomicFile | StandardOutput, options: WriteOptions) -> None:
    """Write the rows alone, sorted. A file has no summary."""
    with answer.backend.stage("write"), destination.draft() as file:
        escaped_cells = write_sorted(answer.rows, file, options)
    if escaped_cells:
        log.warning("%s", _apostrophe_notice(escaped_cells))


def publish_table(answer: Answer, destination: "TableDestination") -> None:
    with answer.backend.stage("write"):
        destination.publish(answer.rows, answer.summary)


def _write_summary(folder: Path, finish_folder: FinishFolder, summary: Summary) -> Summary:
    """Finish the folder and add its summary. This runs on a machine that can open the folder."""
    output = finish_folder()
    notices = list(summary.notices)
    if escaped := output.get("csv_escaped_cells"):
        notices.append(_apostrophe_notice(escaped))
    summary = replace(summary, output=output, notices=notices)
    (folder / FILE_NAME).write(summary.to_json().encode())
    return summary


def _input_paths(run: Run[Options], other_inputs: tuple[str, ...]) -> list[Path]:
    locations = [*run.source.stored_at(run.options, run.backend), *other_inputs]
    for name in LOOKUP_OPTIONS:
        if getattr(run.options, name):
            locations += run.lookup(name).locations
    return [run.backend.path(location) for location in locations]


def _apostrophe_notice(cells: int) -> str:
    return (
        f"{cells:,} cells that a spreadsheet would run as formulas, or that start with an apostrophe, got a "
        "leading apostrophe. To write them as they are, give --csv-verbatim"
    )
