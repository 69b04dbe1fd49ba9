"""Messages and progress on standard error: a line for each stage, and on a terminal a bar for the running one."""

import contextlib
import logging
import sys
import threading
import time
import warnings
from collections.abc import Iterator

from freqpairs.backends.base import Backend

BAR_WIDTH = 30
# The older console of Windows would print an escape sequence as it is, so there spaces erase the line.
_CLEAR_LINE = f"\r{' ' * 79}\r" if sys.platform == "win32" else "\r\x1b[K"


class _Lines(logging.Handler):
    """Prints each message on a line of its own, over the progress bar if there is one."""

    def emit(self, record: logging.LogRecord) -> None:
        clear = _CLEAR_LINE if sys.stderr.isatty() else ""
        label = "note: " if record.levelno >= logging.WARNING else ""
        sys.stderr.write(f"{clear}freqpairs: {label}{record.getMessage()}\n")


@contextlib.contextmanager
def messages(*, verbose: bool) -> Iterator[None]:
    """Print the package's log during the block, and then leave logging as it was."""
    log = logging.getLogger("freqpairs")
    handler = _Lines()
    earlier_level, earlier_propagate = log.level, log.propagate
    log.addHandler(handler)
    log.propagate = False
    log.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings():
            if not verbose:
                warnings.filterwarnings("ignore", module="pyspark")
            yield
    finally:
        log.removeHandler(handler)
        log.setLevel(earlier_level)
        log.propagate = earlier_propagate


@contextlib.contextmanager
def progress_bar(backend: Backend) -> Iterator[None]:
    """On a terminal, draw the running stage's progress from a thread until the block ends."""
    if not sys.stderr.isatty():
        yield
        return
    done = threading.Event()

    def draw() -> None:
        started = time.monotonic()
        while not done.wait(0.2):
            if now := backend.progress():
                filled = "#" * (BAR_WIDTH * now.done // max(1, now.tasks))
                bar = f"[{filled.ljust(BAR_WIDTH, '.')}] {now.done}/{now.tasks}"
                sys.stderr.write(f"{_CLEAR_LINE}{now.stage[:30]} {bar}, {time.monotonic() - started:.0f} s")
                sys.stderr.flush()

    thread = threading.Thread(target=draw, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        sys.stderr.write(_CLEAR_LINE)
