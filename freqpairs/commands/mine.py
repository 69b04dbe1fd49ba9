"""`mine`: a row for each frequent pair."""

from typing import TYPE_CHECKING

from freqpairs.commands.base import CountingCommand
from freqpairs.options import Options
from freqpairs.options.base import Scope

if TYPE_CHECKING:
    from freqpairs.analysis.columns import PairColumns
    from freqpairs.io.run import Run
    from freqpairs.pipeline.answer import Answer


class Mine(CountingCommand[Options]):
    """Find the pairs that reach `min_count` or `min_support`, or the `top` commonest.

    `data` is one or more paths; a pandas, Polars, Arrow or Spark table; or what `read` returns. A table holds an array
    of items in `item_col`, or an item a row under the key `basket_col`.
    """

    name = "mine"
    gives = "frequent pairs"
    option_set = Options
    scope = Scope.PAIRS

    def columns(self, options: Options) -> "PairColumns":
        from freqpairs.analysis.columns import PairColumns

        return PairColumns(options)

    def run(self, run: "Run[Options]") -> "Answer":
        from freqpairs.pipeline import counting, opening, selecting, summarizing

        columns = self.columns(run.options)
        opened = opening.open_input(run)
        engine = counting.pack_baskets(opened)
        counts = counting.count_pairs(opened, engine)
        selected = selecting.select_rows(counts, counts.pair_filter.passing_either_way, columns)
        return summarizing.answer_of_pairs(self.name, counts, selected, columns)
