"""Carry out a request: check the destinations, count, and then write or print."""

import contextlib
import logging
import os
import sys
from collections.abc import Iterable

from pyspark.sql import SparkSession

from freqpairs.analysis.report import Report
from freqpairs.cli import printing
from freqpairs.cli.arguments import Request
from freqpairs.cli.progress import progress_bar, without_spark_noise
from freqpairs.commands import execute
from freqpairs.errors import UsageError, printable
from freqpairs.io.hadoop import HadoopPath
from freqpairs.io.publish import Destination
from freqpairs.io.publish_table import TableDestination
from freqpairs.io.source import Source
from freqpairs.results import Found
from freqpairs.stages.runtime import plain_errors

log = logging.getLogger("freqpairs")

SHOWN_ROWS = 50


def run_job(spark: SparkSession, request: Request) -> None:
    job, options, overwrite = request.job, request.options, request.write.overwrite
    quiet = contextlib.nullcontext() if job.verbose else without_spark_noise()
    with quiet, plain_errors(), progress_bar(spark.sparkContext):
        report = Report(job.report, request.command) if job.report else None
        table = (
            TableDestination(spark, job.output_table, options.table, overwrite=overwrite) if job.output_table else None
        )
        folder = None
        if job.output:
            inputs = [*request.inputs, *filter(None, [options.labels])]
            folder = Destination(spark, job.output, inputs, overwrite=overwrite)
            if job.report and folder.path.contains(HadoopPath.of(spark, f"file:{os.path.realpath(job.report)}")):
                raise UsageError("--report must be outside --output, which holds the result alone")
            folder.check_writable()

        found = execute(request.command, Source(spark, request.inputs, {}), options)
        try:
            if folder:
                found.publish(folder, request.write)
                log.info("wrote %s", folder.path)
            if table:
                found.publish_table(table)
                log.info("wrote the table %s", printable(job.output_table or ""))
            if report:
                report.write(found.run, found.rows, found.summary)
                log.info("wrote %s", printable(job.report or ""))
            lines = [] if (folder or table) and not job.show else _lines(found, request)
        finally:
            found.run.release()
    _print(lines)
    if not found.shape:
        log.info("%s", printing.outcome(found.summary))


def _lines(found: Found, request: Request) -> list[str]:
    if found.shape:
        return list(printing.profile_lines(found.shape, found.summary))
    total = found.summary.pairs
    count = request.job.show or (min(total, 1_000_000) if request.options.top else SHOWN_ROWS)
    if total > count:
        log.info("showing the first %s of %s rows; for more, give --show N or --output DIR", f"{count:,}", f"{total:,}")
    with found.run.stage("sort", quiet=True):
        return list(printing.table_lines(found.rows.head(max(1, count))))


def _print(lines: Iterable[str]) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    try:
        sys.stdout.write("".join(f"{line}\n" for line in lines).encode(encoding, "backslashreplace").decode(encoding))
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has what it wanted
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
