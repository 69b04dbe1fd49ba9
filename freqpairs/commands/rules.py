"""`rules`: each frequent pair as two rules, one in each direction."""

from typing import TYPE_CHECKING

from freqpairs.commands.base import CountingCommand
from freqpairs.options import Options
from freqpairs.options.base import Scope

if TYPE_CHECKING:
    from freqpairs.analysis.columns import RuleColumns
    from freqpairs.io.run import Run
    from freqpairs.pipeline.answer import Answer


class Rules(CountingCommand[Options]):
    """Like `mine`, with each pair as two directed rules."""

    name = "rules"
    gives = "each pair as two directed rules"
    option_set = Options
    scope = Scope.RULES
    rows_attribute = "rules"
    row_noun = "rule"

    def columns(self, options: Options) -> "RuleColumns":
        from freqpairs.analysis.columns import RuleColumns

        return RuleColumns(options)

    def run(self, run: "Run[Options]") -> "Answer":
        from freqpairs.pipeline import counting, opening, selecting, summarizing

        columns = self.columns(run.options)
        opened = opening.open_input(run)
        engine = counting.pack_baskets(opened)
        counts = counting.count_pairs(opened, engine)
        selected = selecting.select_rows(counts, counts.pair_filter.passing_rules, columns)
        return summarizing.answer_of_pairs(self.name, counts, selected, columns)
