"""What one run reads, how, and where."""

import logging
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from freqpairs.backends.base import Backend, T
from freqpairs.errors import ArrowCannotRead, FreqpairsError, WrongGuess
from freqpairs.io.output.publish import Destination
from freqpairs.io.source import Source
from freqpairs.options import LOOKUP_OPTIONS, Options
from freqpairs.stages.tuning import Tuning

log = logging.getLogger("freqpairs")


class Run(NamedTuple):
    source: Source
    options: Options
    tuning: Tuning
    backend: Backend

    @classmethod
    def of(cls, source: Source, options: Options, backend: Backend) -> "Run":
        task_bytes, bitmap = options.task_memory or backend.task_bytes, bool(options.bitmap or options.buckets)
        tuning = Tuning(task_bytes, options.plan, bitmap, options.buckets, options.partitions)
        return cls(source, options, tuning, backend)

    def destination(self, location: str, *others: str, overwrite: bool) -> Destination:
        """A folder for the result, apart from all that the run reads, and from `others`."""
        source, options, _, backend = self
        tables = [table for name in LOOKUP_OPTIONS if isinstance(table := getattr(options, name), str)]
        with backend.stage("find input", quiet=True):
            inputs = [*source.stored_at(options, backend), *tables, *others]
            return Destination(backend.path(location), list(map(backend.path, inputs)), overwrite=overwrite)

    def carry_out(self, work: Callable[["Run"], T]) -> T:
        """Start again if a sample of the input misled, or Arrow cannot read it. A failure leaves nothing behind."""
        tuning = self.tuning
        try:
            while True:
                try:
                    return work(self._replace(tuning=tuning))
                except WrongGuess as guess:
                    if tuning.no_guesses:
                        raise
                    log.info("%s, so the input is read again, with more care", guess)
                    tuning = replace(tuning, no_guesses=True)
                except ArrowCannotRead as lack:
                    if tuning.spark_reads:
                        raise
                    log.info("%s", self.options.without_secrets(str(lack)))
                    tuning = replace(tuning, spark_reads=True)
                self.backend.release()
        except BaseException as error:
            self.backend.release()
            if isinstance(error, FreqpairsError):
                raise type(error)(self.options.without_secrets(str(error))) from None
            raise
