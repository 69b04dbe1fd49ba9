"""What a command says about itself. docs/architecture.md shows how to add one."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from freqpairs.errors import counted
from freqpairs.options import Options
from freqpairs.options.base import Scope, Spec
from freqpairs.options.output import BACKEND_OPTIONS, PUBLISHING_OPTIONS, JobOptions, WriteOptions
from freqpairs.summary import Summary

if TYPE_CHECKING:
    import pyarrow as pa

    from freqpairs.analysis.columns import ResultColumns
    from freqpairs.io.run import Run
    from freqpairs.pipeline.answer import Answer
    from freqpairs.stages.result_rows import SortKeys

OptionsT = TypeVar("OptionsT", bound=Options)


class Command(ABC, Generic[OptionsT]):
    """The class's docstring is that of the library's function, if it has one."""

    name: ClassVar[str]
    # These two make its line in --help, such as "List frequent pairs".
    verb: ClassVar[str] = "List"
    gives: ClassVar[str]
    # A subclass of `Options` adds the options that are its own.
    option_set: type[OptionsT]
    # Which of the shared options it takes, and which of those in `options.output`.
    scope: ClassVar[Scope]
    job_options: ClassVar[tuple[str, ...]] = (*PUBLISHING_OPTIONS, "report", "sort_by")
    # The attribute of the library's result that holds the rows, and what one row is called.
    rows_attribute: ClassVar[str] = "pairs"
    row_noun: ClassVar[str] = "pair"
    # Whether `pairs` in its summary is the number of its rows.
    summary_counts_rows: ClassVar[bool] = True

    def keywords(self) -> dict[str, Spec]:
        """The options that say what to read and what to find."""
        return {name: spec for name, spec in self.option_set.specs().items() if spec.scope <= self.scope}

    def options(self) -> dict[str, Spec]:
        """All of its options on the command line."""
        taken = {*self.job_options, *BACKEND_OPTIONS}
        of_jobs = WriteOptions.specs() | JobOptions.specs()
        return self.keywords() | {name: spec for name, spec in of_jobs.items() if name in taken}

    @property
    def has_report(self) -> bool:
        return "report" in self.job_options

    def takes_output_from(self, job_file: Mapping[str, Any]) -> bool:
        """Whether a job file's options for output are meant for this command."""
        return True

    def sort_order(self, options: OptionsT, schema: "pa.Schema") -> "SortKeys":
        """How a stored result of this command, with these columns, is sorted."""
        return ()

    def printed_lines(self, answer: "Answer") -> list[str] | None:
        """What the command line prints, if that is not simply a table of the first rows."""
        return None

    def outcome(self, summary: Summary) -> str | None:
        """The last line that the command line logs."""
        from freqpairs.analysis.printing import outcome

        return outcome(counted(summary.pairs, self.row_noun), summary)


class CountingCommand(Command[OptionsT]):
    """A command that reads baskets and counts them. The library has a function for each."""

    # The threshold for a first look in a terminal. None says that the command needs no threshold.
    default_threshold: ClassVar[Mapping[str, int] | None] = {"top": 20}
    default_threshold_notice: ClassVar[str | None] = None

    @abstractmethod
    def columns(self, options: OptionsT) -> "ResultColumns":
        """The result's columns, which are known before anything is read."""

    @abstractmethod
    def run(self, run: "Run[OptionsT]") -> "Answer":
        """Open the input, count, select, and hand over the rows and the summary to be published."""

    def sort_order(self, options: OptionsT, schema: "pa.Schema") -> "SortKeys":
        return self.columns(options).order


class StoredResultCommand(Command[OptionsT]):
    """A command that starts from the folder that an earlier run wrote."""

    @abstractmethod
    def check_job(self, options: OptionsT, job: JobOptions) -> None:
        """Refuse a command line that lacks something."""

    @abstractmethod
    def run(self, run: "Run[OptionsT]", stored: "Answer") -> "Answer": ...
