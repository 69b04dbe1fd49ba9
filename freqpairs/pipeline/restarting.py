"""Where a run happens, and the one place where it starts again.

A run starts in this process unless it is given Spark. It starts again on Spark if it turns out to need that, with no
guesses if a sample of the input misled it, and with Spark's readers if Arrow cannot read a file.
"""

import contextlib
import logging
from collections.abc import Callable, Iterator
from dataclasses import replace

from freqpairs.backends.base import Backend, NeedsCluster, T
from freqpairs.backends.local import LocalBackend
from freqpairs.backends.process import give_back_memory
from freqpairs.errors import ArrowCannotRead, FreqpairsError, WrongGuess
from freqpairs.io.run import OptionsT, Run, new_run
from freqpairs.io.source import Source
from freqpairs.spark import launch

log = logging.getLogger("freqpairs")


def first_backend(source: Source) -> Backend:
    """The caller's Spark session if the source has one, and otherwise this process."""
    return LocalBackend() if source.session is None else launch.backend_of(source.session)


def run_to_the_end(
    work: Callable[[Run[OptionsT]], T], run: Run[OptionsT], start_spark: Callable[[], Backend] | None = None
) -> T:
    """Do the work, as many times as it takes. Its errors show none of the credentials in the options."""
    while True:
        try:
            return work(run)
        except NeedsCluster as needed:
            need = str(needed)
        except FreqpairsError as error:
            if isinstance(error, WrongGuess) and not run.tuning.no_guesses:
                log.info("%s, so the input is read again in a slower way", error)
                run = run._replace(tuning=replace(run.tuning, no_guesses=True))
            elif isinstance(error, ArrowCannotRead) and not run.tuning.spark_reads:
                log.info("%s", run.options.without_secrets(str(error)))
                run = run._replace(tuning=replace(run.tuning, spark_reads=True))
            else:
                raise error.reworded(run.options.without_secrets) from None
            continue
        # This stands outside the handler, whose traceback would keep alive all that the first try held.
        give_back_memory()
        log.warning("this run needs %s, so it goes to Spark", need)
        on_spark = new_run(run.source, run.options, (start_spark or launch.get_or_start)())
        # What was learned about the input still holds there.
        tuning = replace(on_spark.tuning, no_guesses=run.tuning.no_guesses, spark_reads=run.tuning.spark_reads)
        run = on_spark._replace(tuning=tuning)


@contextlib.contextmanager
def released_on_failure(backend: Backend) -> Iterator[None]:
    """Work that fails leaves nothing cached on the backend. Work that succeeds keeps its result there."""
    try:
        yield
    except BaseException:
        backend.release()
        raise
