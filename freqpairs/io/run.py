"""What one run reads, how, and on which backend."""

from typing import Generic, NamedTuple, TypeVar

from freqpairs.backends.base import Backend
from freqpairs.io.source import Source
from freqpairs.options import Options
from freqpairs.stages.tuning import Tuning

OptionsT = TypeVar("OptionsT", bound=Options)
OptionsT_co = TypeVar("OptionsT_co", bound=Options, covariant=True)


class Run(NamedTuple, Generic[OptionsT_co]):
    source: Source
    options: OptionsT_co
    tuning: Tuning
    backend: Backend

    def lookup(self, option: str) -> Source:
        """The table about items that an option such as `labels` names."""
        if option in self.source.lookup_frames:
            return Source(frame=self.source.lookup_frames[option])
        locations = (getattr(self.options, option),)
        if self.source.standard_input and locations == self.source.locations:
            return self.source
        return Source(locations)


def new_run(source: Source, options: OptionsT, backend: Backend) -> Run[OptionsT]:
    task_bytes = options.task_memory or backend.task_bytes
    has_bitmap = bool(options.bitmap or options.buckets)
    return Run(
        source, options, Tuning(task_bytes, options.plan, has_bitmap, options.buckets, options.partitions), backend
    )
