"""Tunes this process's allocators and imports for speed.

The command line and Spark's workers do so. The library does not, because its process belongs to the caller.
"""

import ctypes
import gc
import os
import sys
from collections.abc import Callable

# These are the numbers of two settings in glibc's malloc.h.
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3


def prepare_process() -> None:
    """Set up the allocators and thread pools. Call this before NumPy and Arrow are imported."""
    # Nothing here multiplies matrices, and a forked process would keep none of these libraries' threads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # NumPy and Arrow share one allocator, so that each reuses what the other has freed.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    os.environ.setdefault("JE_ARROW_MALLOC_CONF", "background_thread:false")
    # glibc hands each block's freed arrays back to the system, and the next block waits for fresh pages.
    if mallopt := _glibc_function("mallopt"):
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 128 << 20)
    gc.set_threshold(100_000)  # Importing makes many objects and no garbage.


def give_back_memory() -> None:
    """Have the allocators return freed memory to the system, so that the processes that we start can use it."""
    import pyarrow as pa

    gc.collect()
    pa.default_memory_pool().release_unused()
    if trim := _glibc_function("malloc_trim"):
        trim(0)


def load_arrow_without_pandas() -> None:
    """Import Arrow, and have it believe that pandas is not installed.

    Arrow would import pandas to ask whether a list is a Series, which takes longer than mining a small file.
    """
    import pyarrow as pa

    hider = _NoPandas()
    sys.meta_path.insert(0, hider)
    try:
        pa.array([])  # Arrow looks for pandas once, and remembers the answer.
    finally:
        sys.meta_path.remove(hider)


def _glibc_function(name: str) -> Callable[..., int] | None:
    """Return a function of Linux's C library, or None on another system or with a library that lacks it."""
    if sys.platform != "linux":
        return None
    return getattr(ctypes.CDLL(None), name, None)


class _NoPandas:
    """An import hook that makes `import pandas` fail."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ImportError(name)
