"""Carry out a request: check the destinations, run the command, and then publish or print its answer."""

import logging
from typing import Any

from freqpairs.analysis import printing
from freqpairs.analysis.columns import sort_keys
from freqpairs.backends.paths import LocalPath, Path
from freqpairs.cli.arguments import Request
from freqpairs.cli.progress import progress_bar
from freqpairs.commands import COMMANDS, require_report
from freqpairs.commands.base import CountingCommand, StoredResultCommand
from freqpairs.errors import UsageError, printable
from freqpairs.io.output.files import AtomicFile
from freqpairs.io.output.publish import Destination
from freqpairs.io.output.standard_output import StandardOutput, print_text
from freqpairs.io.run import Run
from freqpairs.pipeline import publishing
from freqpairs.pipeline.answer import Answer

log = logging.getLogger("freqpairs")

SHOWN_ROWS = 50
MOST_SHOWN_OF_TOP = 1_000_000


def run_job(request: Request, run: Run[Any]) -> None:
    command = request.command
    job = request.job
    overwrite = request.write.overwrite

    # Whatever can be wrong with the outputs is found out first, so that it costs no count.
    if job.sort_by and isinstance(command, CountingCommand):
        sort_keys(job.sort_by, command.columns(run.options).schema, ())
    report = None
    if job.report:
        from freqpairs.analysis.report import ReportFile  # Few runs need it, and it is slow to load.

        report = ReportFile(job.report)

    with progress_bar(run.backend):
        table = publishing.table_destination(run, job.output_table, overwrite=overwrite) if job.output_table else None
        folder = _checked_folder(request, run, job.output) if job.output else None
        file = _checked_file(request, run, job.output_file) if job.output_file else None
        try:
            answer = _run_command(request, run)
            # Publishing comes last, as a step before it may yet send the whole run to Spark.
            lines = _lines_to_print(request, answer)
            page = None
            if report:
                require_report(answer.summary.command)  # That of a stored result is known only now.
                page = report.render(answer.rows, answer.summary, answer.items)
            if folder:
                publishing.publish_folder(answer, folder, request.write)
                log.info("wrote %s", folder.path)
            if file:
                publishing.publish_file(answer, file, request.write)
                if isinstance(file, AtomicFile):
                    log.info("wrote %s", file.path)
            if table:
                publishing.publish_table(answer, table)
                log.info("wrote the table %s", printable(job.output_table or ""))
            if report and page:
                report.save(page)
                log.info("wrote %s", printable(job.report or ""))
        finally:
            run.backend.release()

    print_text("".join(f"{line}\n" for line in lines))
    if outcome := COMMANDS[answer.summary.command].outcome(answer.summary):
        log.info("%s", outcome)


def _checked_folder(request: Request, run: Run[Any], location: str) -> Destination:
    stored = [request.stored_result] if request.stored_result else []
    folder = publishing.folder_destination(run, location, *stored, overwrite=request.write.overwrite)
    if _holds_report(folder.path, request):
        raise UsageError("--report must be outside --output, which holds the result alone")
    folder.check_writable(request.write.output_format)
    return folder


def _checked_file(request: Request, run: Run[Any], location: str) -> AtomicFile | StandardOutput:
    stored = [request.stored_result] if request.stored_result else []
    file = publishing.file_destination(run, location, request.write, *stored)
    if isinstance(file, AtomicFile) and _holds_report(file.path, request):
        raise UsageError("--report and --output-file name the same file. Change one of them")
    return file


def _holds_report(output: Path, request: Request) -> bool:
    report = LocalPath.of(request.job.report) if request.job.report else None
    return report is not None and output.contains(report.resolved())


def _run_command(request: Request, run: Run[Any]) -> Answer:
    command = request.command
    if isinstance(command, CountingCommand):
        return command.run(run)
    from freqpairs.commands.loading import load_answer  # A command that counts need not wait for it to load.

    assert isinstance(command, StoredResultCommand) and request.stored_result
    return command.run(run, load_answer(request.stored_result, run.backend))


def _lines_to_print(request: Request, answer: Answer) -> list[str]:
    """Make the table for the terminal. A result that is written is printed only if the user asks for that too."""
    job = request.job
    if "show" not in request.command.job_options:
        return []
    if job.writes_rows and not (job.show or job.sort_by):
        return []
    if (lines := request.command.printed_lines(answer)) is not None:
        return lines
    rows, total = answer.rows, answer.summary.pairs
    count = job.show or (min(total, MOST_SHOWN_OF_TOP) if request.options.top else SHOWN_ROWS)
    if total > count:
        log.info(
            "showing the first %s of %s rows; for more, give --show N, --output DIR or --output-file FILE",
            f"{count:,}",
            f"{total:,}",
        )
    with answer.backend.stage("sort", quiet=True):
        first_rows = rows.head(max(1, count), sort_keys(job.sort_by, rows.schema, rows.order))
    return list(printing.table_lines(first_rows))
