"""Carry out a request on a backend: check the destinations, count, and then write or print."""

import logging
import os

from freqpairs.analysis import printing
from freqpairs.analysis.columns import ResultColumns, sort_keys
from freqpairs.backends.base import Backend
from freqpairs.backends.paths import LocalPath
from freqpairs.cli.arguments import Request
from freqpairs.cli.progress import progress_bar
from freqpairs.cli.standard_output import print_text
from freqpairs.commands import execute
from freqpairs.errors import UsageError, printable
from freqpairs.found import Found, table_destination
from freqpairs.io.run import Run
from freqpairs.io.source import Source
from freqpairs.options.base import COUNTING

log = logging.getLogger("freqpairs")

SHOWN_ROWS = 50


def run_job(request: Request, backend: Backend) -> None:
    command, job, options, overwrite = request.command, request.job, request.options, request.write.overwrite
    stored = () if command in COUNTING else request.inputs
    run = Run.of(Source(job.carts if stored else request.inputs), options, backend)
    if job.sort_by and not stored:
        sort_keys(job.sort_by, ResultColumns.of(command, options).schema, ())
    report = folder = None
    if job.report:
        from freqpairs.analysis.report import Report

        report = Report(job.report, request.command)
    with progress_bar(backend):
        table = table_destination(job.output_table, options, backend, overwrite) if job.output_table else None
        if job.output:
            folder = run.destination(job.output, *stored, overwrite=overwrite)
            if job.report and folder.path.contains(LocalPath(os.path.realpath(job.report))):
                raise UsageError("--report must be outside --output, which holds the result alone")
            folder.check_writable(request.write.output_format)

        try:
            found = _from_stored(request, run) if stored else execute(command, run.source, options, backend)
            # Publishing comes last, as a step before it may yet send the whole run to Spark.
            is_written = folder or table or command == "report"
            lines = [] if is_written and not (job.show or job.sort_by) else _lines(found, request)
            page = report and report.render(found.rows, found.summary, found.items)
            if folder:
                found.publish(folder, request.write)
                log.info("wrote %s", folder.path)
            if table:
                found.publish_table(table)
                log.info("wrote the table %s", printable(job.output_table or ""))
            if report and page:
                report.save(page)
                log.info("wrote %s", printable(job.report or ""))
        finally:
            backend.release()
    print_text("".join(f"{line}\n" for line in lines))
    if not found.shape:
        log.info("%s", printing.outcome(found.summary))


def _from_stored(request: Request, run: Run) -> Found:
    from freqpairs.stored import open_result, suggest_from

    found = open_result(request.inputs[0], run.backend)
    if request.command == "suggest":
        found = suggest_from(found, run)
        for notice in found.summary.notices:
            log.warning("%s", notice)
    return found


def _lines(found: Found, request: Request) -> list[str]:
    if found.shape:
        return list(printing.profile_lines(found.shape, found.summary))
    rows, total = found.rows, found.summary.pairs
    count = request.job.show or (min(total, 1_000_000) if request.options.top else SHOWN_ROWS)
    if total > count:
        log.info("showing the first %s of %s rows; for more, give --show N or --output DIR", f"{count:,}", f"{total:,}")
    with found.backend.stage("sort", quiet=True):
        order = sort_keys(request.job.sort_by, rows.schema, rows.order)
        return list(printing.table_lines(rows.head(max(1, count), order)))
