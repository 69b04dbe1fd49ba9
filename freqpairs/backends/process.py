"""This process's allocators and imports. The library leaves their settings alone, as its process is the caller's."""

import ctypes
import gc
import os
import sys


def prepare_process() -> None:
    """Call before NumPy and Arrow are imported."""
    # Nothing here multiplies matrices, and a forked process would keep none of these libraries' threads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # One allocator for NumPy and Arrow, so that each reuses what the other has freed.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    os.environ.setdefault("JE_ARROW_MALLOC_CONF", "background_thread:false")
    # glibc hands each block's freed arrays back to the system, and the next block waits for fresh pages.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        trim_threshold, mmap_threshold = -1, -3
        mallopt(mmap_threshold, 32 << 20)
        mallopt(trim_threshold, 128 << 20)
    gc.set_threshold(100_000)  # importing makes many objects and no garbage


def give_back_memory() -> None:
    """The allocators keep what was freed for this process. Before it starts others, they must hand that back."""
    import pyarrow as pa

    gc.collect()
    pa.default_memory_pool().release_unused()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def load_arrow_without_pandas() -> None:
    """Arrow would import pandas to ask whether a list is a Series, which takes longer than mining a small file."""
    import pyarrow as pa

    sys.meta_path.insert(0, hider := _NoPandas())
    try:
        pa.array([])  # Arrow remembers that it found none
    finally:
        sys.meta_path.remove(hider)


class _NoPandas:
    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ImportError(name)
