"""`report`: the page about a stored result."""

from typing import TYPE_CHECKING

from freqpairs.commands.base import StoredResultCommand
from freqpairs.errors import UsageError
from freqpairs.options import Options
from freqpairs.options.base import Scope
from freqpairs.options.output import JobOptions

if TYPE_CHECKING:
    from freqpairs.io.run import Run
    from freqpairs.pipeline.answer import Answer


class Report(StoredResultCommand[Options]):
    name = "report"
    verb = "Write"
    gives = "a page of charts, from a stored result"
    option_set = Options
    scope = Scope.NOTHING
    job_options = ("report",)

    def check_job(self, options: Options, job: JobOptions) -> None:
        if not job.report:
            raise UsageError("report needs --report FILE.html, the page to write")

    def run(self, run: "Run[Options]", stored: "Answer") -> "Answer":
        """The page is written as it is for any other command's answer."""
        return stored
