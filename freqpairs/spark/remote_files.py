"""What both kinds of Spark need to read a file that Python cannot open."""

import re

from freqpairs.errors import RunError, UsageError

LARGEST_FETCH = (2 << 30) - (1 << 20)


def too_large(shown: str) -> UsageError:
    return UsageError(f"{shown} must be fetched whole, and the limit for that is 2 GB. Cut it into several files")


def changed() -> RunError:
    return RunError("a file changed while it was being mined. Run again when it is complete")


def escape_glob(path: str) -> str:
    """Spark and Hadoop take these characters in a name for a pattern."""
    return re.sub(r"([\[\]{}*?\\])", r"\\\1", path)
