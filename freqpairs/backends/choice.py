"""Where a run goes: to this process, or to Spark if that turns out to be needed."""

import ctypes
import gc
import logging
from collections.abc import Callable

import pyarrow as pa

from freqpairs.backends.base import Backend, NeedsCluster, T
from freqpairs.backends.local import LocalBackend

log = logging.getLogger("freqpairs")


def here_or_on_spark(work: Callable[[Backend], T], start_spark: Callable[[], Backend] | None = None) -> T:
    try:
        return work(LocalBackend())
    except NeedsCluster as needed:
        need = str(needed)
    # Outside the handler, whose traceback would keep all that the first try held.
    _give_back_memory()
    return on_spark(work, need, start_spark)


def on_spark(work: Callable[[Backend], T], need: str, start_spark: Callable[[], Backend] | None = None) -> T:
    from freqpairs.spark.launch import get_or_start

    log.warning("this run needs %s, so it goes to Spark", need)
    return work((start_spark or get_or_start)())


def _give_back_memory() -> None:
    """The allocators keep what was freed for this process, but Spark's processes need it now."""
    gc.collect()
    pa.default_memory_pool().release_unused()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
