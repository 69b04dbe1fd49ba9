"""What both kinds of Spark need to read a file that Python cannot open."""

import re

from freqpairs.errors import RunError, UsageError

# A whole file crosses the JVM as one array, which holds a little under 2 GB.
LARGEST_FETCH = (2 << 30) - (1 << 20)


def too_large(shown: str) -> UsageError:
    return UsageError(f"{shown} must be fetched whole, and the limit for that is 2 GB. Cut it into several files")


def file_changed() -> RunError:
    return RunError("a file changed while it was being mined. Run again when it is complete")


def escape_glob(path: str) -> str:
    """Escape the characters of a name that Spark and Hadoop would take for a pattern."""
    return re.sub(r"([\[\]{}*?\\])", r"\\\1", path)
