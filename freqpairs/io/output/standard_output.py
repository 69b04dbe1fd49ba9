"""Print to a standard output that may be full, closed, or no longer read."""

import contextlib
import errno
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from typing import IO

from freqpairs.errors import RunError, UsageError


def print_text(text: str) -> None:
    if not text:
        return
    _require_open()
    encoding = sys.stdout.encoding or "utf-8"
    with _printing():
        sys.stdout.write(text.encode(encoding, "backslashreplace").decode(encoding))


class StandardOutput:
    """The destination of `--output-file -`. It gets the very bytes that a file would."""

    def __init__(self, format: str) -> None:
        _require_open()
        if not hasattr(sys.stdout, "buffer"):
            raise UsageError("the standard output takes only text here, as in a notebook. Name a file instead of -")
        if format == "parquet" and sys.stdout.isatty():
            raise UsageError("Parquet cannot be shown in a terminal. Redirect the output, or give --output-format csv")

    @contextlib.contextmanager
    def draft(self) -> Iterator[IO[bytes]]:
        """Give a file to fill, and print it if the block ends without an error.

        What is printed cannot be taken back, and a run may fail, or start again on Spark, while it sorts its rows.
        """
        try:
            with tempfile.TemporaryFile(prefix="freqpairs-") as file:
                yield file
                file.seek(0)
                with _printing():
                    sys.stdout.flush()
                    shutil.copyfileobj(file, sys.stdout.buffer, 1 << 20)
        except OSError as error:
            raise RunError(
                f"cannot keep the result in a temporary file: {error.strerror}. Set TMPDIR to a folder with room for it"
            ) from None


def _require_open() -> None:
    if sys.stdout is None or sys.stdout.closed:
        raise RunError("cannot print: the standard output is closed")


@contextlib.contextmanager
def _printing() -> Iterator[None]:
    """Flush what the block prints, and turn a failure into one short error."""
    try:
        yield
        sys.stdout.flush()
    except OSError as error:
        # Python flushes again on its way out, and would report the same failure with a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        # A broken pipe is no failure: the reader, such as `head`, has what it wanted. Windows calls it EINVAL.
        is_broken_pipe = isinstance(error, BrokenPipeError) or (sys.platform == "win32" and error.errno == errno.EINVAL)
        if not is_broken_pipe:
            raise RunError(f"cannot print to the standard output: {error.strerror}") from None
