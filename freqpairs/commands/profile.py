"""`profile`: the shape of the baskets, and what each threshold would give."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from freqpairs.commands.base import CountingCommand
from freqpairs.options import Options
from freqpairs.options.base import Scope
from freqpairs.options.output import PUBLISHING_OPTIONS
from freqpairs.summary import Summary

if TYPE_CHECKING:
    from freqpairs.analysis.columns import ResultColumns
    from freqpairs.io.run import Run
    from freqpairs.pipeline.answer import Answer


class Profile(CountingCommand[Options]):
    """Describe the baskets and what each threshold would give. A threshold sets how far down pairs are counted."""

    name = "profile"
    gives = "what each threshold would give"
    option_set = Options
    scope = Scope.BASKETS
    job_options = PUBLISHING_OPTIONS
    rows_attribute = "thresholds"
    default_threshold = None
    summary_counts_rows = False

    def takes_output_from(self, job_file: Mapping[str, Any]) -> bool:
        """A look at a job's data must not replace that job's result."""
        return False

    def columns(self, options: Options) -> "ResultColumns":
        from freqpairs.analysis.profile import THRESHOLD_COLUMNS

        return THRESHOLD_COLUMNS

    def run(self, run: "Run[Options]") -> "Answer":
        from dataclasses import replace

        from freqpairs.analysis.profile import profile_baskets
        from freqpairs.pipeline import counting, opening, summarizing

        opened = opening.open_input(run)
        engine = counting.pack_baskets(opened)
        lowest = opened.query.threshold if run.options.has_threshold else None
        shape, items, pairs = profile_baskets(engine, lowest)

        counts = counting.Counts(opened, engine, items, pairs, items.frequent.min_counts)
        notices = summarizing.input_notices(counts, items.frequent)
        columns = self.columns(run.options)
        answer = summarizing.answer_of_table(self.name, counts, shape.ladder_table(), columns, notices, items.frequent)
        most_pairs = max(rung.pairs or 0 for rung in shape.ladder)
        return replace(answer, shape=shape).with_summary(pairs=most_pairs)

    def printed_lines(self, answer: "Answer") -> list[str] | None:
        from freqpairs.analysis.printing import profile_lines

        assert answer.shape
        return list(profile_lines(answer.shape, answer.summary))

    def outcome(self, summary: Summary) -> None:
        """The printed profile says it all."""
