"""Print to a standard output that may be full, closed, or no longer read."""

import os
import sys

from freqpairs.errors import RunError


def print_text(text: str) -> None:
    if not text:
        return
    if sys.stdout is None or sys.stdout.closed:
        raise RunError("cannot print: the standard output is closed")
    encoding = sys.stdout.encoding or "utf-8"
    try:
        sys.stdout.write(text.encode(encoding, "backslashreplace").decode(encoding))
        sys.stdout.flush()
    except OSError as error:
        # Python flushes again on its way out, and would report the same failure with a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        # A broken pipe is no failure: the reader, such as `head`, has what it wanted.
        if not isinstance(error, BrokenPipeError):
            raise RunError(f"cannot print to the standard output: {error.strerror}") from None
